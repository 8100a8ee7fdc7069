#include "jobmanager/takeovers.h"

#include <inttypes.h>

#include "jobmanager/job.h"

void takeovers_init(struct takeovers *self, const struct jobmanager_seams *seams)
{
    *self = (struct takeovers){.seams = seams,
                               .lost_ms = loop_now_ms(seams->loop),
                               .reason = "there was no leader when this one started"};
}

void takeovers_release(struct takeovers *self)
{
    free(self->past);
    free(self->previous);
    free(self->pending);
}

static void note_leader(struct takeovers *self, skink_str rest_address)
{
    free(self->previous);
    self->previous = str_dup(rest_address);
}

void takeovers_follow_view(struct takeovers *self, const struct standby *standby)
{
    const struct ha_view *view = ha_view(self->seams->ha);

    if (standby->link != NULL)
        self->lost_ms = standby_last_sign_ms(standby, &self->reason);
    if (view->has_leader && view->rank >= 0)
        note_leader(self, view->leader.rest_address);
}

void takeovers_begin_term(struct takeovers *self, ha_epoch epoch,
                          const struct ha_contents *contents)
{
    struct loop *loop = self->seams->loop;
    int64_t election_ms = loop_now_ms(loop) - self->lost_ms;
    ha_takeover takeover = {epoch.number,
                            ha_view(self->seams->ha)->leader.rest_address,
                            str_of(self->previous),
                            str_of(self->reason),
                            .time = loop_wall_ms(loop) - election_ms,
                            .election_ms = election_ms,
                            .jobs = (uint32_t)contents->job_count};

    free(self->past);
    self->past = RECORD_CLONE(ha_takeovers, &contents->takeovers);
    self->pending = epoch.number > 1 ? RECORD_CLONE(ha_takeover, &takeover) : NULL;
    self->pending_since_ms = self->lost_ms;
    note_leader(self, takeover.leader);
}

void takeovers_end_term(struct takeovers *self)
{
    free(self->pending);
    self->pending = NULL;
    self->lost_ms = loop_now_ms(self->seams->loop);
    self->reason = "its own term had ended";
}

void takeovers_advance(struct takeovers *self, const struct dispatcher *dispatcher)
{
    ha_takeover all[TAKEOVERS_KEPT];
    ha_takeovers list = {all, 1}, *past = self->past;

    if (self->pending == NULL || !dispatcher->ready)
        return;
    for (const struct job *job = dispatcher->jobs; job != NULL; job = job->hh.next)
        if (job_is_stored(job) && job_state_of(job) == JOB_RECONCILING)
            return;
    all[0] = *self->pending;
    all[0].duration_ms = loop_now_ms(self->seams->loop) - self->pending_since_ms;
    for (; list.len < TAKEOVERS_KEPT && list.len <= past->len; list.len++)
        all[list.len] = past->items[list.len - 1];
    log_info("the takeover took %" PRId64 " ms", all[0].duration_ms);
    ha_set_takeovers(self->seams->ha, list);
    self->past = RECORD_CLONE(ha_takeovers, &list);
    free(past);
    free(self->pending);
    self->pending = NULL;
}
