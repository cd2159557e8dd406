"""The HTML report. Each subject's folder adds its part.

| File                | Provides                                                         |
|---------------------|------------------------------------------------------------------|
| `report.py`         | `RESULTS` (a view), `STUDY_METRICS` and `read(snapshot, source)` |
| `report_plots.py`   | its plots, which its template calls as `plots.NAME(...)`         |
| `report.html`       | the blocks of `section.html`, filled with what `read` returned   |
| `report_terms.toml` | its title, and its metrics and variants, in each language        |
"""

from typing import Literal

Language = Literal["en", "zh"]
