CREATE OR REPLACE VIEW scoring_private.{{ subject }}_other_inputs AS
SELECT '' AS feature, '' AS english, '' AS chinese, '' AS value_if_absent WHERE false;
