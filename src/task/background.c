#include "task/background.h"

#include <utlist.h>

#include "base/check.h"

void background_init(struct background *background, background_failed_fn *failed, void *arg)
{
    *background = (struct background){.failed = failed, .arg = arg};
    pthread_mutex_init(&background->lock, NULL);
    pthread_cond_init(&background->bell, NULL);
}

static struct chore *next_chore(struct background *background)
{
    struct chore *chore;

    pthread_mutex_lock(&background->lock);
    while (background->chores == NULL && !background->closing)
        pthread_cond_wait(&background->bell, &background->lock);
    chore = background->chores;
    if (chore != NULL)
        DL_DELETE(background->chores, chore);
    pthread_mutex_unlock(&background->lock);
    return chore;
}

static void *run_chores(void *arg)
{
    struct background *background = arg;
    bool failed = false;
    struct chore *chore;
    struct error error;

    while ((chore = next_chore(background)) != NULL) {
        if (!failed && chore->run(chore, &error) != 0) {
            failed = true;
            background->failed(background->arg, &error);
        }
        chore->release(chore);
    }
    return NULL;
}

void background_add(struct background *background, struct chore *chore)
{
    pthread_mutex_lock(&background->lock);
    DL_APPEND(background->chores, chore);
    pthread_mutex_unlock(&background->lock);
    pthread_cond_signal(&background->bell);
    if (!background->started)
        CHECK(pthread_create(&background->thread, NULL, run_chores, background) == 0);
    background->started = true;
}

void background_finish(struct background *background)
{
    pthread_mutex_lock(&background->lock);
    background->closing = true;
    pthread_mutex_unlock(&background->lock);
    pthread_cond_signal(&background->bell);
    if (background->started)
        pthread_join(background->thread, NULL);
    pthread_cond_destroy(&background->bell);
    pthread_mutex_destroy(&background->lock);
}
