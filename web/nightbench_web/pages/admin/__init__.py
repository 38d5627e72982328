"""The admin pages: `/admin` for the service, a name that no project has ever been allowed, and `/{p}/admin`."""
