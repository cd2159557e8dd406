-- What the model reads, and the exchange rates that go into it.

CREATE OR REPLACE FUNCTION scoring_private.stamp_exchange_rate() RETURNS trigger
LANGUAGE plpgsql {{ DEFINER }} AS $$
BEGIN
    NEW.revision := CASE
        WHEN (NEW.currency, NEW.yuan) = (OLD.currency, OLD.yuan) THEN OLD.revision
        ELSE nextval('scoring_private.revisions')
    END;
    RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER stamp BEFORE INSERT OR UPDATE ON scoring.exchange_rates
FOR EACH ROW EXECUTE FUNCTION scoring_private.stamp_exchange_rate();

-- On the first installation only, so that an upgrade brings back no rate that was deleted.
INSERT INTO scoring.exchange_rates (currency, yuan)
SELECT * FROM (VALUES
    ('USD', 7.0), ('HKD', 0.9), ('EUR', 7.8), ('GBP', 9.0), ('JPY', 0.05), ('SGD', 5.3), ('TWD', 0.23),
    ('MOP', 0.87), ('KRW', 0.005), ('AUD', 4.7), ('CAD', 5.2), ('CHF', 8.0)
) AS examples
WHERE NOT EXISTS (SELECT FROM scoring_private.definitions);

CREATE OR REPLACE TRIGGER audit AFTER INSERT OR UPDATE OR DELETE ON scoring.exchange_rates
FOR EACH ROW EXECUTE FUNCTION scoring_private.audit_edit('enterprise');

CREATE OR REPLACE TRIGGER audit_truncate AFTER TRUNCATE ON scoring.exchange_rates
EXECUTE FUNCTION scoring_private.audit_edit('enterprise');

-- Capital, currency and rate are NULL together, so training never pairs one version's amount
-- with another's currency.
CREATE OR REPLACE VIEW scoring_private.enterprise_inputs AS
SELECT e.enterprise_id, e.is_current, e.revision, e.first_revision, e.label_revision,
    {{ own.context("e") }} AS context,
    CASE WHEN e.capital IS NOT NULL AND x.yuan IS NOT NULL
        THEN jsonb_build_object('capital_rate', x.yuan)::text
    END AS derived,
    e.complaints, e.complaint_reply_rate, e.listing, e.ownership, e.city, e.status, e.company_type,
    e.staff_size, e.founded_on, e.capital,
    CASE WHEN e.capital IS NOT NULL THEN coalesce(e.capital_currency, 'CNY') END AS capital_currency,
    CASE
        WHEN e.capital IS NULL THEN NULL
        WHEN e.capital_currency <> 'CNY' THEN coalesce(x.yuan, 'NaN')
        ELSE 1
    END AS capital_rate,
    e.insured_staff, e.licences, e.lawsuits, e.penalties, e.commendations, e.sanctions, e.extra,
    e.assessed_score, e.assessed_on
FROM scoring_private.enterprise_versions e
LEFT JOIN scoring.exchange_rates x ON x.currency = e.capital_currency;

{{ allow("operator", "INSERT, UPDATE, DELETE ON scoring.exchange_rates") }}
