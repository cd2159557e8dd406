"""A server as a DBA runs it: logins with passwords, and an owner with no special rights."""

from psycopg2.sql import SQL, Identifier

from tests.support.servers import create_database

PASSWORD = "s3cret-0f-the-test"
ROLE_KINDS = ("reader", "loader", "operator", "worker")
# One login for each kind of role is named after it. The stranger is given nothing.
LOGINS = ("owner", *ROLE_KINDS, "stranger")


class DbaServer:
    def __init__(self, cluster, major):
        self.cluster, self.major = cluster, major
        with cluster.cursor() as cursor:
            for login in LOGINS:
                create = SQL("CREATE ROLE {} LOGIN PASSWORD %s").format(Identifier(login))
                cursor.execute(create, [PASSWORD])

    def new_database(self):
        name = create_database(self.cluster)
        with self.cluster.cursor() as cursor:
            cursor.execute(SQL("ALTER DATABASE {} OWNER TO owner").format(Identifier(name)))
        return name

    def url(self, database, login="owner", port=None):
        return f"postgresql://{login}:{PASSWORD}@127.0.0.1:{port or self.cluster.port}/{database}"


def grant_roles(owner):
    owner("SELECT scoring.grant_role(kind, kind) FROM unnest(%s) kind", list(ROLE_KINDS))
