#include "task/mailbox.h"

#include <utlist.h>

#include "base/clock.h"

void mailbox_init(struct mailbox *mailbox)
{
    *mailbox = (struct mailbox){0};
    pthread_mutex_init(&mailbox->lock, NULL);
    sem_init(&mailbox->bell, 0, 0);
}

void mailbox_free(struct mailbox *mailbox)
{
    parcels_free(mailbox->mail.parcels);
    free(mailbox->mail.trigger);
    sem_destroy(&mailbox->bell);
    pthread_mutex_destroy(&mailbox->lock);
}

/* Ringing after the unlock keeps the woken thread from running straight into the lock. */
static void unlock_and_ring(struct mailbox *mailbox)
{
    bool rings = mailbox->rest != MAILBOX_AWAKE && !mailbox->woken;

    if (rings && mailbox->sleeper != NULL) {
        mailbox->sleeper->ring(mailbox->sleeper);
        rings = false;
    }
    mailbox->woken = true;
    pthread_mutex_unlock(&mailbox->lock);
    if (rings)
        sem_post(&mailbox->bell);
}

void mailbox_put_parcel(struct mailbox *mailbox, struct parcel *parcel)
{
    pthread_mutex_lock(&mailbox->lock);
    DL_APPEND(mailbox->mail.parcels, parcel);
    mailbox->has_mail = mailbox->has_new_parcels = true;
    if (mailbox->rest == MAILBOX_WAITING)
        unlock_and_ring(mailbox);
    else
        pthread_mutex_unlock(&mailbox->lock);
}

void mailbox_put(struct mailbox *mailbox, struct mail mail)
{
    struct mail *held = &mailbox->mail;

    pthread_mutex_lock(&mailbox->lock);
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
    mailbox->has_mail = mailbox->has_new_parcels = false;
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

static void sleep_on_bell(struct mailbox *mailbox, int64_t deadline_ns)
{
    struct timespec until = {deadline_ns / NS_PER_SECOND, deadline_ns % NS_PER_SECOND};

    if (deadline_ns == NO_DEADLINE)
        sem_wait(&mailbox->bell);
    else
        sem_clockwait(&mailbox->bell, CLOCK_MONOTONIC, &until);
}

static void rest_until(struct mailbox *mailbox, enum mailbox_rest rest, int64_t deadline_ns)
{
    pthread_mutex_lock(&mailbox->lock);
    if (!mailbox->woken && !(rest == MAILBOX_WAITING && mailbox->has_new_parcels)) {
        mailbox->rest = rest;
        pthread_mutex_unlock(&mailbox->lock);
        if (mailbox->sleeper != NULL)
            mailbox->sleeper->sleep(mailbox->sleeper, deadline_ns);
        else
            sleep_on_bell(mailbox, deadline_ns);
        pthread_mutex_lock(&mailbox->lock);
        mailbox->rest = MAILBOX_AWAKE;
    }
    mailbox->woken = false;
    mailbox->has_new_parcels &= rest == MAILBOX_DOZING;
    pthread_mutex_unlock(&mailbox->lock);
}

void mailbox_wait(struct mailbox *mailbox, int64_t deadline_ns)
{
    rest_until(mailbox, MAILBOX_WAITING, deadline_ns);
}

void mailbox_doze(struct mailbox *mailbox, int64_t deadline_ns)
{
    rest_until(mailbox, MAILBOX_DOZING, deadline_ns);
}
