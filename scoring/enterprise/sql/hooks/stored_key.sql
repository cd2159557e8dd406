{% from "enterprise/sql/macros/keys.sql" import may_be_odd %}
-- The shape is that of GB 32100-2015. The check character is not tested: a code with a slip in it is
-- still one firm's key, however it is typed.
CREATE OR REPLACE FUNCTION scoring.credit_code(typed text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN {{ may_be_odd("typed") }} THEN coalesce(substring(
    upper(btrim(replace(normalize(typed, NFKC), ' ', ''), E'\t\n\r\u200b\ufeff') COLLATE "C")
    FROM '^[0-9A-HJ-NP-RTUW-Y]{2}[0-9]{6}[0-9A-HJ-NP-RTUW-Y]{10}$'
) COLLATE "default", typed) ELSE typed END;

COMMENT ON FUNCTION scoring.credit_code IS
'A credit code in its standard form: upper case, narrow characters and no spaces. Any other text comes back as it is.';

CREATE OR REPLACE FUNCTION scoring_private.enterprise_stored_key(typed text) RETURNS text
LANGUAGE plpgsql STABLE {{ use_indexes }} AS $$
DECLARE
    code constant text := scoring.credit_code(typed);
BEGIN
    IF NOT EXISTS (SELECT FROM scoring_private.odd_keys WHERE credit_code = code) THEN
        RETURN code;
    END IF;
    RETURN coalesce((
        SELECT enterprise_id FROM scoring.enterprises
        WHERE enterprise_id = ANY (code || ARRAY(SELECT enterprise_id FROM scoring_private.odd_keys WHERE credit_code = code))
        ORDER BY enterprise_id <> typed, enterprise_id <> code, enterprise_id LIMIT 1
    ), code);
END $$;
