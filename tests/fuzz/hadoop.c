/* What Hadoop's servers send, and what they put in a container. */
#include "tests/fuzz/fuzz.h"
#include "yarn/tokens.h"

#define KIND "YARN_AM_RM_TOKEN"

static const ProtobufCMessageDescriptor *const answers[] = {
    &sasl_step__descriptor,       &report_answer__descriptor, &allocate_answer__descriptor,
    &register_answer__descriptor, &start_answer__descriptor,  &nodes_answer__descriptor};

/* A frame of its RPC is a head, and then an answer. */
static bool run_replies(skink_bytes input)
{
    const ProtobufCMessageDescriptor *type = answers[take_choice(&input, COUNT_OF(answers))];
    RpcReplyHead *head = message_take(&input, &rpc_reply_head__descriptor);
    void *answer = head != NULL ? message_take(&input, type) : NULL;
    struct buffer line = {0};
    bool taken = answer != NULL;

    if (head != NULL)
        diagnostics_condense(head->message, &line);
    if (taken)
        message_free(message_clone(answer));
    buffer_free(&line);
    message_free(answer);
    message_free(head);
    return taken;
}

static void seed_replies(struct seeds *seeds)
{
    SaslOffer *offer = MESSAGE(SaslOffer, sasl_offer, .method = "TOKEN", .mechanism = "DIGEST-MD5");
    struct buffer frame = {0};

    message_append(&frame, MESSAGE(RpcReplyHead, rpc_reply_head, 1, 0, "Exception", "a\n b"));
    message_append(&frame,
                   MESSAGE(SaslStep, sasl_step, .state = 1, .n_offers = 1, .offers = &offer));
    seed_choice(seeds, 0, buffer_bytes(&frame));
    buffer_free(&frame);
}

static bool run_token_file(skink_bytes input)
{
    Token *token = token_find(input, KIND, &(struct error){0});
    bool taken = token != NULL;

    message_free(token);
    return taken;
}

static bool run_challenge(skink_bytes input)
{
    const ProtobufCBinaryData word = {1, (uint8_t *)"w"};
    char proof[TOKEN_PROOF_BYTES];
    struct buffer response = {0};
    bool taken = token_respond(MESSAGE(Token, token, word, word, KIND, ""), bytes_text(input), "n",
                               &response, proof, &(struct error){0}) == 0;

    buffer_free(&response);
    return taken;
}

/* An id keeps its number when it is written and read again. */
static bool run_id(skink_bytes input)
{
    struct arena arena = {0};
    const char *text = arena_str(&arena, bytes_text(input)).ptr;
    const ContainerId *id = container_id_parse(text, &arena);
    char written[YARN_ID_BYTES];
    ApplicationId application;
    bool taken = id != NULL || application_id_parse(text, &application);

    if (id != NULL) {
        const ContainerId *again;

        container_id_format(id, written);
        again = container_id_parse(written, &arena);
        CHECK(again != NULL && again->number == id->number);
    }
    arena_free(&arena);
    return taken;
}

static bool run_tokens(skink_bytes input)
{
    bool (*const parsers[])(skink_bytes) = {run_token_file, run_challenge, run_id};
    size_t choice = take_choice(&input, COUNT_OF(parsers));

    return parsers[choice](input);
}

static void seed_tokens(struct seeds *seeds)
{
    static const char file[] = "HDTS\0\1\1a\2id\2pw\20" KIND "\1s";

    seed_choice(seeds, 0, bytes_of(file, sizeof file));
    seed_choice(seeds, 1, text_bytes("realm=\"default\",nonce=\"abc\",qop=\"auth-int, auth\""));
    seed_choice(seeds, 2, text_bytes("container_e01_1700000000000_0001_01_000002"));
    seed_choice(seeds, 2, text_bytes("application_1700000000000_0001"));
}

const struct fuzz_target hadoop_targets[] = {
    {"hadoop-rpc", run_replies, seed_replies},
    {"hadoop-tokens", run_tokens, seed_tokens},
    {0},
};
