/* Sequences, generators and sockets, and what custom sources and sinks need. */
#ifndef SKINK_CONNECTORS_H
#define SKINK_CONNECTORS_H

#include <skink/formats.h>

SKINKP_BEGIN_DECLS

/* For a generator's count, and for .retries. */
#define SKINK_ENDLESS INT64_C(-1)

/* ---- Numbers ---- */

/* The int64_t from first to last, both included. Each subtask has one stretch of them. */
#define skink_from_sequence(/* env, first, last */...) SKINKP_SEQUENCE(__VA_ARGS__, )

/*
 *     SKINK_GENERATOR(f, Out)   void f(skink_ctx *, int64_t index, Out *zeroed)
 *
 * A record for each index from 0 up to the count, which may be SKINK_ENDLESS. The subtasks take
 * the indexes in turn. Option (skink_generate_opts), beside an operator's own:
 *
 *     .per_second   the rate of all subtasks together; by default as fast as they can
 */
#define SKINK_GENERATOR(...)                          SKINKP_GENERATOR(__VA_ARGS__, )
#define skink_generate(/* env, function, count */...) SKINKP_GENERATE(__VA_ARGS__, )

/* ---- Sockets ---- */

/*
 * Lines over TCP, as the client. Neither can go back to a checkpoint. The source has parallelism 1
 * and ends when the server closes. Options (skink_socket_opts), beside an operator's own:
 *
 *     .retries          how often to connect again after a failure or a close; by default never
 *     .retry_delay_ms   by default 500
 *     .delimiter        what ends a line; by default "\n", and the source then drops a CR before it
 *
 * The calls that end in _as take records in a format, and its options (skink/formats.h).
 */
#define skink_read_socket(/* env, host, port */...)     SKINKP_READ_SOCKET(__VA_ARGS__, )
#define skink_write_socket(/* stream, host, port */...) SKINKP_WRITE_SOCKET(__VA_ARGS__, )

#define skink_read_socket_as(/* env, T, format, host, port */...) \
    SKINKP_READ_SOCKET_AS(__VA_ARGS__, )
#define skink_write_socket_as(/* stream, format, host, port */...) \
    SKINKP_WRITE_SOCKET_AS(__VA_ARGS__, )

/* ---- Custom sources ---- */

/*
 * For a source with nothing to emit. Its next call comes once the descriptor can be read, or after
 * skink_wake, and now and then for no reason. These and skink_sleep_until may be combined, for
 * several descriptors too: the first to happen counts.
 */
SKINK_API void skink_sleep_until_readable(skink_ctx *ctx, int fd);
SKINK_API void skink_sleep_until_woken(skink_ctx *ctx);

/* Ends the source's sleep, or its next one. For any thread, until the binding's .close returns. */
SKINK_API void skink_wake(skink_ctx *ctx);

/* ---- Custom sinks ---- */

/*
 * An exactly-once sink, for skink_add_sink. Txn is a record that names a transaction, and Skink
 * keeps it in checkpoints. As for an accumulator, its slices must not point at locals.
 *
 *     SKINK_TWO_PHASE_SINK(name, In, Txn, begin, write, pre_commit, commit, abort)
 *         void begin(skink_ctx *, Txn *zeroed)
 *         void write(skink_ctx *, Txn *, const In *)
 *         void pre_commit(skink_ctx *, Txn *)       after this, a commit must be able to succeed
 *         void commit(skink_ctx *, const Txn *)     its checkpoint is complete
 *         void abort(skink_ctx *, const Txn *)
 *
 * A restore repeats commits and aborts, perhaps in another process, so both must bear that.
 */
#define SKINK_TWO_PHASE_SINK(...) SKINKP_TWO_PHASE_SINK(__VA_ARGS__, )

/* ---- How it is done ---- */

typedef struct skink_generate_opts {
    SKINKP_OPERATOR;
    double per_second SKINKP_0;
} skink_generate_opts;

typedef struct skink_socket_opts {
    SKINKP_OPERATOR;
    int64_t retries SKINKP_0;
    int64_t retry_delay_ms SKINKP_0;
    const char *delimiter SKINKP_0;
    SKINKP_FORMAT;
} skink_socket_opts;

SKINK_API skink_node *skink_raw_sequence(skink_env *, int64_t first, int64_t last,
                                         const skink_opts *);
SKINK_API skink_node *skink_raw_generate(skink_env *, const skink_fn *, int64_t count,
                                         const skink_generate_opts *);
SKINK_API skink_node *skink_raw_read_socket(skink_env *, const char *format, const skink_type *,
                                            const char *host, int64_t port,
                                            const skink_socket_opts *);
SKINK_API void skink_raw_write_socket(skink_node *, const char *format, const char *host,
                                      int64_t port, const skink_socket_opts *);

#define SKINKP_SEQUENCE(env, first, last, ...) \
    ((skink_stream(int64_t))skink_raw_sequence(env, first, last, SKINKP_OPTS(__VA_ARGS__)))

#define SKINKP_GENERATE(env, f, count, ...)                                              \
    ((skinkp_result_##f)skink_raw_generate(env, SKINKP_FN(SKINK_FN_GENERATOR, f), count, \
                                           SKINKP_OPTS_OF(skink_generate_opts, __VA_ARGS__)))

#define SKINKP_READ_SOCKET(env, ...) SKINKP_READ_SOCKET_AS(env, skink_str, "text", __VA_ARGS__)
#define SKINKP_READ_SOCKET_AS(env, T, format, host, port, ...)                         \
    ((skink_stream(T))skink_raw_read_socket(env, format, skink_type_of(T), host, port, \
                                            SKINKP_OPTS_OF(skink_socket_opts, __VA_ARGS__)))

#define SKINKP_WRITE_SOCKET(s, ...) SKINKP_WRITE_SOCKET_AS(s, "text", __VA_ARGS__)
#define SKINKP_WRITE_SOCKET_AS(s, format, host, port, ...)                        \
    skink_raw_write_socket(SKINKP_NODE(SKINKP_UNWINDOWED, s), format, host, port, \
                           SKINKP_OPTS_OF(skink_socket_opts, __VA_ARGS__))

/* A generator is a map of its indexes. */
#define SKINKP_GENERATOR(f, Out, ...)                                                            \
    SKINKP_SIGNATURE(f, void, skink_ctx *, int64_t, Out *);                                      \
    static void skinkp_map_##f(skink_ctx *skinkp_ctx, const int64_t *skinkp_in, Out *skinkp_out) \
    {                                                                                            \
        f(skinkp_ctx, *skinkp_in, skinkp_out);                                                   \
    }                                                                                            \
    SKINKP_MAP_THUNK(skinkp_call_##f, skinkp_map_##f, int64_t, Out)                              \
    SKINKP_BIND(f, SKINK_FN_GENERATOR, int64_t, Out, (.process = skinkp_call_##f), __VA_ARGS__)

#define SKINKP_TWO_PHASE_SINK(id, In, Txn, begin_fn, write_fn, pre_commit_fn, commit_fn, abort_fn, \
                              ...)                                                                 \
    SKINKP_SIGNATURE(begin_fn, void, skink_ctx *, Txn *);                                          \
    SKINKP_SIGNATURE(write_fn, void, skink_ctx *, Txn *, const In *);                              \
    SKINKP_SIGNATURE(pre_commit_fn, void, skink_ctx *, Txn *);                                     \
    SKINKP_SIGNATURE(commit_fn, void, skink_ctx *, const Txn *);                                   \
    SKINKP_SIGNATURE(abort_fn, void, skink_ctx *, const Txn *);                                    \
    static void skinkp_call_##id(skink_ctx *skinkp_ctx, skink_phase skinkp_phase,                  \
                                 void *skinkp_value, const skink_batch *skinkp_batch)              \
    {                                                                                              \
        Txn *skinkp_txn = (Txn *)skinkp_value;                                                     \
        if (skinkp_phase == SKINK_PHASE_WRITE) {                                                   \
            SKINKP_LOOP(In, { write_fn(skinkp_ctx, skinkp_txn, &skinkp_in[skinkp_i]); })           \
            return;                                                                                \
        }                                                                                          \
        SKINKP_GUARD(skinkp_phase == SKINK_PHASE_BEGIN ? begin_fn(skinkp_ctx, skinkp_txn)          \
                     : skinkp_phase == SKINK_PHASE_PRE_COMMIT                                      \
                         ? pre_commit_fn(skinkp_ctx, skinkp_txn)                                   \
                     : skinkp_phase == SKINK_PHASE_COMMIT ? commit_fn(skinkp_ctx, skinkp_txn)      \
                                                          : abort_fn(skinkp_ctx, skinkp_txn))      \
    }                                                                                              \
    SKINKP_BIND(id, SKINK_FN_SINK, In, In,                                                         \
                (.acc = skink_type_of(Txn), .transact = skinkp_call_##id), __VA_ARGS__)

SKINKP_END_DECLS

#endif
