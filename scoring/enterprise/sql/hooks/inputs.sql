{% from "enterprise/sql/macros/inputs.sql" import model_inputs %}
CREATE OR REPLACE VIEW scoring_private.enterprise_inputs AS
{{ model_inputs("scoring_private.enterprise_facts", tables) }};
