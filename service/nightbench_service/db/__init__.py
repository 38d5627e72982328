"""The database: connections, tables, migrations and paging."""
