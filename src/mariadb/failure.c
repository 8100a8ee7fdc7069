#include "mariadb/failure.h"

#include <errmsg.h>
#include <mysql.h>
#include <mysqld_error.h>

#include "base/str.h"

/* Only MySQL has these. */
enum { MYSQL_GENERATED_COLUMN = 3105, MYSQL_NEEDS_TLS = 3159, MYSQL_CHECK_VIOLATED = 3819 };

static bool is_permanent(unsigned number, const char *sqlstate)
{
    /* Data, constraints, logins, databases, syntax and rights, and what a trigger signals. */
    static const char classes[][3] = {"01", "0A", "21", "22", "23", "28", "3D", "42", "44", "45"};

    switch (number) {
    case ER_TOO_MANY_USER_CONNECTIONS:
    case ER_USER_LIMIT_REACHED:
    case ER_MAX_PREPARED_STMT_COUNT_REACHED:
        return false;
    case CR_AUTH_PLUGIN_CANNOT_LOAD:
    case CR_NET_PACKET_TOO_LARGE:
    case CR_PLUGIN_NOT_ALLOWED:
    case ER_ACCOUNT_HAS_BEEN_LOCKED:
    case ER_CANT_AGGREGATE_2COLLATIONS:
    case ER_HOST_NOT_PRIVILEGED:
    case ER_INVALID_CHARACTER_STRING:
    case ER_MUST_CHANGE_PASSWORD:
    case ER_MUST_CHANGE_PASSWORD_LOGIN:
    case ER_NON_INSERTABLE_TABLE:
    case ER_NO_DEFAULT_FOR_FIELD:
    case ER_NO_PARTITION_FOR_GIVEN_VALUE:
    case ER_TRUNCATED_WRONG_VALUE_FOR_FIELD:
    case ER_UNSUPPORTED_PS:
    case ER_VIEW_INVALID:
    case ER_WARNING_NON_DEFAULT_VALUE_FOR_GENERATED_COLUMN:
    case MYSQL_CHECK_VIOLATED:
    case MYSQL_GENERATED_COLUMN:
    case MYSQL_NEEDS_TLS:
        return true;
    default:
        for (size_t i = 0; i < COUNT_OF(classes); i++)
            if (strncmp(sqlstate, classes[i], 2) == 0)
                return true;
        return false;
    }
}

int failure_set(struct error *error, unsigned number, const char *sqlstate, const char *message)
{
    return error_set(error, is_permanent(number, sqlstate) ? ERROR_INVALID : ERROR_UNAVAILABLE,
                     "%s (error %u)", message, number);
}
