#include "jobmanager/checkpoint_stats.h"

enum { SAMPLES_KEPT = 256 };

static checkpoint_entry *entries_of(const struct checkpoint_stats *stats)
{
    return BUFFER_ITEMS(&stats->entries, checkpoint_entry);
}

static size_t count_of(const struct checkpoint_stats *stats)
{
    return BUFFER_COUNT(&stats->entries, checkpoint_entry);
}

static checkpoint_entry *in_progress(const struct checkpoint_stats *stats)
{
    return count_of(stats) > 0 && entries_of(stats)->status == SNAPSHOT_IN_PROGRESS
               ? entries_of(stats)
               : NULL;
}

static void release_entry(checkpoint_entry *entry)
{
    free((void *)entry->outcome.ptr);
    free((void *)entry->subtasks.items);
}

static void forget_old(struct checkpoint_stats *stats)
{
    bool has_checkpoint = false, has_savepoint = false, has_failure = false;
    checkpoint_entry *entries = entries_of(stats);
    size_t kept = 0;

    for (size_t i = 0; i < count_of(stats); i++) {
        bool *has_later = entries[i].status == SNAPSHOT_FAILED   ? &has_failure
                          : entries[i].purpose == FOR_CHECKPOINT ? &has_checkpoint
                                                                 : &has_savepoint;

        if (i + 1 >= CHECKPOINT_HISTORY_SHOWN && *has_later)
            release_entry(&entries[i]);
        else
            entries[kept++] = entries[i];
        *has_later = true;
    }
    stats->entries.size = kept * sizeof *entries;
}

void checkpoint_stats_begin(struct checkpoint_stats *stats, uint64_t id,
                            enum snapshot_purpose purpose, const job_graph *graph, int64_t now)
{
    checkpoint_entry entry = {id, purpose, SNAPSHOT_IN_PROGRESS, .trigger_time = now};

    checkpoint_stats_fail(stats, "a later one has begun", now);
    forget_old(stats);
    for (size_t v = 0; v < graph->vertices.len; v++)
        entry.task_count += graph->vertices.items[v].parallelism;
    buffer_reserve(&stats->entries, sizeof entry);
    memmove(entries_of(stats) + 1, entries_of(stats), stats->entries.size);
    stats->entries.size += sizeof entry;
    *entries_of(stats) = entry;
}

void checkpoint_stats_take_ack(struct checkpoint_stats *stats, const checkpoint_ack *ack,
                               int64_t now)
{
    checkpoint_entry *entry = in_progress(stats);

    if (entry == NULL || entry->id != ack->checkpoint || ack->declined.len > 0)
        return;
    entry->ack_time = now;
    entry->acknowledged += (uint32_t)ack->subtasks.len;
    for (size_t i = 0; i < ack->subtasks.len; i++) {
        entry->state_bytes += ack->subtasks.items[i].state_bytes;
        entry->written_bytes += ack->subtasks.items[i].written_bytes;
        entry->aligned_bytes += ack->subtasks.items[i].aligned_bytes;
    }
    buffer_append(&stats->answered, ack->subtasks.items,
                  ack->subtasks.len * sizeof(snapshot_figures));
    entry->subtasks = (snapshot_figures_list){BUFFER_ITEMS(&stats->answered, snapshot_figures),
                                              BUFFER_COUNT(&stats->answered, snapshot_figures)};
}

static checkpoint_entry *end(struct checkpoint_stats *stats, enum snapshot_status status,
                             const char *outcome, int64_t now)
{
    checkpoint_entry *entry = in_progress(stats);

    if (entry == NULL)
        return NULL;
    entry->status = status;
    entry->end_time = now;
    entry->outcome = str_of(xstrdup(outcome));
    stats->answered = (struct buffer){0};
    return entry;
}

void checkpoint_stats_complete(struct checkpoint_stats *stats, const char *folder, int64_t now)
{
    const checkpoint_entry *entry = end(stats, SNAPSHOT_COMPLETED, folder, now);

    if (entry == NULL)
        return;
    if (BUFFER_COUNT(&stats->samples, checkpoint_sample) == SAMPLES_KEPT)
        buffer_consume(&stats->samples, sizeof(checkpoint_sample));
    BUFFER_PUSH(&stats->samples, checkpoint_sample, entry->ack_time - entry->trigger_time,
                (int64_t)entry->state_bytes, (int64_t)entry->written_bytes,
                (int64_t)entry->aligned_bytes);
}

void checkpoint_stats_fail(struct checkpoint_stats *stats, const char *reason, int64_t now)
{
    end(stats, SNAPSHOT_FAILED, reason, now);
}

void checkpoint_stats_discard_below(struct checkpoint_stats *stats, uint64_t id)
{
    for (size_t i = 0; i < count_of(stats); i++) {
        checkpoint_entry *entry = &entries_of(stats)[i];

        entry->discarded |= entry->purpose == FOR_CHECKPOINT && entry->id < id;
    }
}

void checkpoint_stats_restore(struct checkpoint_stats *stats, const restore_view *restored)
{
    free(stats->restored);
    stats->restored = RECORD_CLONE(restore_view, restored);
}

checkpoint_history checkpoint_stats_view(const struct checkpoint_stats *stats)
{
    return (checkpoint_history){{entries_of(stats), count_of(stats)},
                                {BUFFER_ITEMS(&stats->samples, checkpoint_sample),
                                 BUFFER_COUNT(&stats->samples, checkpoint_sample)},
                                stats->restored != NULL ? *stats->restored : (restore_view){0}};
}

void checkpoint_stats_release(struct checkpoint_stats *stats)
{
    for (size_t i = 0; i < count_of(stats); i++)
        release_entry(&entries_of(stats)[i]);
    buffer_free(&stats->entries);
    buffer_free(&stats->samples);
    free(stats->restored);
}
