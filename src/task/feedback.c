#include "task/feedback.h"

#include <utlist.h>

void feedback_init(struct feedback *feedback, struct mailbox *head)
{
    *feedback = (struct feedback){.head = head};
    pthread_mutex_init(&feedback->lock, NULL);
}

void feedback_free(struct feedback *feedback)
{
    struct feedback_item *item, *next;

    DL_FOREACH_SAFE (feedback->items, item, next) {
        free(item->chunk);
        free(item);
    }
    pthread_mutex_destroy(&feedback->lock);
}

void feedback_put(struct feedback *feedback, struct feedback_item item)
{
    struct feedback_item *added = xmemdup(&item, sizeof item);

    pthread_mutex_lock(&feedback->lock);
    DL_APPEND(feedback->items, added);
    feedback->size += item.size;
    pthread_mutex_unlock(&feedback->lock);
    mailbox_put(feedback->head, (struct mail){.poke = true});
}

bool feedback_take(struct feedback *feedback, struct feedback_item *item, size_t *left)
{
    struct feedback_item *first;

    pthread_mutex_lock(&feedback->lock);
    first = feedback->returned >= feedback->sent ? feedback->items : NULL;
    if (first != NULL) {
        DL_DELETE(feedback->items, first);
        feedback->size -= first->size;
    }
    *left = feedback->size;
    pthread_mutex_unlock(&feedback->lock);
    if (first == NULL)
        return false;
    *item = *first;
    free(first);
    return true;
}

void feedback_set_jammed(struct feedback *feedback, bool is_jammed)
{
    feedback->is_jammed = is_jammed;
    mailbox_put(feedback->head, (struct mail){.poke = true});
}

void feedback_barrier_sent(struct feedback *feedback, uint64_t checkpoint)
{
    pthread_mutex_lock(&feedback->lock);
    feedback->sent = checkpoint;
    pthread_mutex_unlock(&feedback->lock);
}

void feedback_barrier_returned(struct feedback *feedback, uint64_t checkpoint,
                               void (*visit)(void *arg, const struct feedback_chunk *chunk),
                               void *arg)
{
    const struct feedback_item *item;

    pthread_mutex_lock(&feedback->lock);
    DL_FOREACH (feedback->items, item)
        if (item->chunk != NULL)
            visit(arg, item->chunk);
    feedback->returned = checkpoint;
    pthread_mutex_unlock(&feedback->lock);
    mailbox_put(feedback->head, (struct mail){.poke = true});
}
