#include "web/login.h"

enum { SESSION_MS = 12 * 60 * 60 * 1000 };

void login_answer(struct exchange *exchange, const char *token, int64_t now)
{
    struct pass_key key = pass_key_of(str_of(token));
    char *pass, *proof;

    if (exchange->access != ACCESS_TOKEN) {
        exchange_refuse(exchange, STATUS_FORBIDDEN, "a session begins with the token itself");
        return;
    }
    pass = pass_issue(&key, ACCESS_ACT, now + SESSION_MS);
    proof = pass_origin_proof(&key, str_of(exchange->origin));
    exchange_answer_take(exchange, HTTP_OK,
                         JSON_OBJECT_OF({"pass", json_string(pass)},
                                        {"expires", json_integer(now + SESSION_MS)},
                                        {PASS_ORIGIN_PARAMETER, json_string(proof)}));
    free(pass);
    free(proof);
}

char *login_link(const char *address, const char *token)
{
    struct pass_key key = pass_key_of(str_of(token));
    char *pass = pass_issue(&key, ACCESS_WATCH, INT64_MAX);
    /* A browser sends the fragment to nobody. */
    char *link = xprintf("http://%s/#pass=%s", address, pass);

    free(pass);
    return link;
}
