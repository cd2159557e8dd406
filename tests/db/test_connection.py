import sqlalchemy as sa

from scoring.db.connection import open_engine, run

END_THEM = """SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
    WHERE application_name = 'scoring doomed'"""


def test_a_connection_that_dies_after_its_statement_costs_neither_the_answer_nor_the_pool(sql):
    engine = open_engine(sql.url, "doomed")
    sa.event.listen(engine, "after_cursor_execute", lambda *_: sql(END_THEM))
    assert [run(engine, "SELECT :n", n=n)[0][0] for n in range(5)] == list(range(5))
    assert engine.pool.checkedout() == 0
    engine.dispose()


def test_a_transaction_still_rolls_back_after_a_statement_that_committed_by_itself(sql):
    engine = open_engine(sql.url, "test")
    run(engine, "CREATE TABLE public.kept ()")
    with engine.connect() as connection:
        connection.execute(sa.text("DROP TABLE public.kept"))
        connection.rollback()
    assert sql.value("SELECT to_regclass('public.kept')::text") == "kept"
    engine.dispose()
