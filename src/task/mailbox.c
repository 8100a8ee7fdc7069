#include "task/mailbox.h"

#include <utlist.h>

#include "base/clock.h"

void mailbox_init(struct mailbox *mailbox)
{
    *mailbox = (struct mailbox){0};
    pthread_mutex_init(&mailbox->lock, NULL);
    pthread_cond_init(&mailbox->bell, NULL);
}

void mailbox_free(struct mailbox *mailbox)
{
    parcels_free(mailbox->mail.parcels);
    free(mailbox->mail.trigger);
    pthread_cond_destroy(&mailbox->bell);
    pthread_mutex_destroy(&mailbox->lock);
}

/* Ringing after the unlock keeps the woken thread from running straight into the lock. */
static void unlock_and_ring(struct mailbox *mailbox)
{
    if (mailbox->in_sleeper && !mailbox->woken)
        mailbox->sleeper->ring(mailbox->sleeper);
    mailbox->woken = true;
    pthread_mutex_unlock(&mailbox->lock);
    pthread_cond_signal(&mailbox->bell);
}

void mailbox_put(struct mailbox *mailbox, struct mail mail)
{
    struct mail *held = &mailbox->mail;

    pthread_mutex_lock(&mailbox->lock);
    if (mail.parcels != NULL)
        DL_APPEND(held->parcels, mail.parcels);
    if (mail.trigger != NULL) {
        free(held->trigger);
        held->trigger = mail.trigger;
    }
    if (mail.commit > held->commit)
        held->commit = mail.commit;
    if (mail.unhalt > held->unhalt)
        held->unhalt = mail.unhalt;
    if (mail.abandon_from > held->abandon_from)
        held->abandon_from = mail.abandon_from;
    held->drain |= mail.drain;
    held->start |= mail.start;
    held->poke |= mail.poke;
    held->resume |= mail.resume;
    held->sample |= mail.sample;
    mailbox->has_mail = true;
    unlock_and_ring(mailbox);
}

void mailbox_wake(struct mailbox *mailbox)
{
    pthread_mutex_lock(&mailbox->lock);
    unlock_and_ring(mailbox);
}

void mailbox_stop(struct mailbox *mailbox)
{
    mailbox->stopping = true;
    mailbox_wake(mailbox);
}

struct mail mailbox_take(struct mailbox *mailbox)
{
    struct mail mail;

    pthread_mutex_lock(&mailbox->lock);
    mail = mailbox->mail;
    mailbox->mail = (struct mail){0};
    mailbox->has_mail = false;
    pthread_mutex_unlock(&mailbox->lock);
    return mail;
}

bool mailbox_take_sample(struct mailbox *mailbox)
{
    bool sample;

    pthread_mutex_lock(&mailbox->lock);
    sample = mailbox->mail.sample;
    mailbox->mail.sample = false;
    pthread_mutex_unlock(&mailbox->lock);
    return sample;
}

static void wait_in_sleeper(struct mailbox *mailbox, int64_t deadline_ns)
{
    mailbox->in_sleeper = true;
    pthread_mutex_unlock(&mailbox->lock);
    mailbox->sleeper->sleep(mailbox->sleeper, deadline_ns);
    pthread_mutex_lock(&mailbox->lock);
    mailbox->in_sleeper = false;
}

void mailbox_wait(struct mailbox *mailbox, int64_t deadline_ns)
{
    struct timespec until = {deadline_ns / NS_PER_SECOND, deadline_ns % NS_PER_SECOND};

    pthread_mutex_lock(&mailbox->lock);
    if (!mailbox->woken && mailbox->sleeper != NULL)
        wait_in_sleeper(mailbox, deadline_ns);
    else if (!mailbox->woken && deadline_ns == NO_DEADLINE)
        pthread_cond_wait(&mailbox->bell, &mailbox->lock);
    else if (!mailbox->woken)
        pthread_cond_clockwait(&mailbox->bell, &mailbox->lock, CLOCK_MONOTONIC, &until);
    mailbox->woken = false;
    pthread_mutex_unlock(&mailbox->lock);
}
