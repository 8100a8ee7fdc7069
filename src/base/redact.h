/* Keeps secrets out of text that others will read. Any thread may call. */
#ifndef SKINK_BASE_REDACT_H
#define SKINK_BASE_REDACT_H

#include "base/str.h"

#define REDACTED "******"

/* Whether a setting's key speaks of a password, secret, token or the like, and not of its file. */
bool redact_key_is_secret(skink_str key);

/* From now on, redact() in this process also finds this value wherever it stands. */
void redact_remember(const char *secret);

/*
 * A copy, for the caller to free, without remembered values, the password in a URL, and the value
 * in KEY=VALUE where the key is secret.
 */
char *redact(const char *text);

#endif
