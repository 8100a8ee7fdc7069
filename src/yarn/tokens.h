/* Hadoop's tokens: the file in which a container gets them, and their proof by DIGEST-MD5. */
#ifndef SKINK_YARN_TOKENS_H
#define SKINK_YARN_TOKENS_H

#include "yarn/wire.h"

/* The first of that kind in the contents of such a file, for message_free. */
Token *token_find(skink_bytes file, const char *kind, struct error *error);

enum { TOKEN_PROOF_BYTES = sizeof "rspauth=" + 32 };

/*
 * Appends the response to a server's challenge, as RFC 2831 has it. `proof` gets what a server that
 * knows the token will answer. `nonce` is random text without quotes.
 */
int token_respond(const Token *token, skink_str challenge, const char *nonce,
                  struct buffer *response, char proof[TOKEN_PROOF_BYTES], struct error *error);

#endif
