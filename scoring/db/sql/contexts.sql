{# An upgrade takes this off the context of a result that the next job must score again. That job
   compares every record with its result. Until then, the result does not count as stale. #}
{% set owed = 2 ** 62 %}
