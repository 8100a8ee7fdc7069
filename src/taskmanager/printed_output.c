#include "taskmanager/printed_output.h"

#include <stdio.h>
#include <utlist.h>

struct chunk {
    struct printed_output *owner; /* NULL once that is freed */
    char job_id[JOB_ID_LENGTH + 1];
    uint64_t worker;
    uint64_t sequence;
    bool collected;
    struct chunk *prev, *next;
    size_t size;
    uint8_t text[];
};

struct printed_output {
    struct worker_host *host;
    struct leader_link *leader;
    output_delivered_fn *delivered;
    void *arg;
    uint64_t sequence;
    struct chunk *unconfirmed;
    struct chunk *for_stdout; /* the first is being written */
};

struct printed_output *printed_output_new(struct worker_host *host, struct leader_link *leader,
                                          output_delivered_fn *delivered, void *arg)
{
    struct printed_output *self = NEW(struct printed_output);

    *self =
        (struct printed_output){.host = host, .leader = leader, .delivered = delivered, .arg = arg};
    return self;
}

void printed_output_free(struct printed_output *self)
{
    struct chunk *chunk, *next;

    if (self->for_stdout != NULL) {
        chunk = self->for_stdout;
        DL_DELETE(self->for_stdout, chunk);
        chunk->owner = NULL;
    }
    DL_CONCAT(self->unconfirmed, self->for_stdout);
    DL_FOREACH_SAFE (self->unconfirmed, chunk, next)
        free(chunk);
    free(self);
}

static void finish(struct printed_output *self, struct chunk *chunk)
{
    self->delivered(self->arg, chunk->job_id, chunk->worker, chunk->size);
    free(chunk);
}

static void on_written(void *arg);

static void write_first(struct printed_output *self)
{
    struct chunk *chunk = self->for_stdout;

    if (chunk != NULL)
        self->host->ops->print(self->host, bytes_of(chunk->text, chunk->size), on_written, chunk);
}

static void on_written(void *arg)
{
    struct chunk *chunk = arg;
    struct printed_output *self = chunk->owner;

    if (self == NULL) {
        free(chunk);
        return;
    }
    DL_DELETE(self->for_stdout, chunk);
    write_first(self);
    finish(self, chunk);
}

static void send_to_stdout(struct printed_output *self, struct chunk *chunk)
{
    if (chunk->collected) {
        finish(self, chunk);
        return;
    }
    DL_APPEND(self->for_stdout, chunk);
    if (self->for_stdout == chunk)
        write_first(self);
}

static void send_to_leader(struct printed_output *self, const struct chunk *chunk)
{
    leader_link_send(
        self->leader,
        RPC(RPC_OUTPUT, .job = chunk->job_id,
            .output = {chunk->sequence, {chunk->text, chunk->size}, chunk->collected}));
}

void printed_output_add(struct printed_output *self, const char *job_id, uint64_t worker,
                        bool attached, bool collected, skink_bytes text)
{
    struct chunk *chunk;

    if (text.len == 0)
        return;
    chunk = xmalloc(sizeof *chunk + text.len);
    *chunk = (struct chunk){.owner = self,
                            .worker = worker,
                            .sequence = ++self->sequence,
                            .collected = collected,
                            .size = text.len};
    snprintf(chunk->job_id, sizeof chunk->job_id, "%s", job_id);
    memcpy(chunk->text, text.ptr, text.len);
    if (attached) {
        DL_APPEND(self->unconfirmed, chunk);
        send_to_leader(self, chunk);
    } else {
        send_to_stdout(self, chunk);
    }
}

void printed_output_taken(struct printed_output *self, const char *job_id, rpc_output_taken taken)
{
    struct chunk *chunk, *next;

    DL_FOREACH_SAFE (self->unconfirmed, chunk, next) {
        if (chunk->sequence > taken.sequence)
            break;
        if (strcmp(chunk->job_id, job_id) != 0)
            continue;
        DL_DELETE(self->unconfirmed, chunk);
        if (taken.unread)
            send_to_stdout(self, chunk);
        else
            finish(self, chunk);
    }
}

void printed_output_resend(struct printed_output *self)
{
    struct chunk *chunk;

    DL_FOREACH (self->unconfirmed, chunk)
        send_to_leader(self, chunk);
}

void printed_output_give_up(struct printed_output *self)
{
    struct chunk *chunk, *next;

    DL_FOREACH_SAFE (self->unconfirmed, chunk, next) {
        DL_DELETE(self->unconfirmed, chunk);
        send_to_stdout(self, chunk);
    }
}

bool printed_output_is_empty(const struct printed_output *self)
{
    return self->unconfirmed == NULL && self->for_stdout == NULL;
}
