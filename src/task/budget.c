#include "task/budget.h"

#include <utlist.h>

#include "base/limits.h"

void budget_init(struct budget *budget, size_t slot_bytes)
{
    *budget = (struct budget){.slot_bytes = slot_bytes, .slots = 1};
    pthread_mutex_init(&budget->lock, NULL);
}

void budget_free(struct budget *budget)
{
    pthread_mutex_destroy(&budget->lock);
}

void budget_hold_slots(struct budget *budget, size_t slots)
{
    if (slots > budget->slots)
        budget->slots = slots;
}

static double in_mib(size_t bytes)
{
    return (double)bytes / (double)MIB;
}

/* Whoever comes last need not be the one to blame. */
static int refuse(const struct budget *budget, const struct account *largest, struct error *error)
{
    for (const struct account *account = budget->accounts; account != NULL; account = account->next)
        if (account->charge.bytes > largest->charge.bytes)
            largest = account;
    error_set(error, ERROR_LIMIT,
              "the job has outgrown its managed memory: it needs %.1f MiB on this TaskManager, and "
              "its share is %.1f MiB (%zu x %.1f MiB a slot); %s holds %.1f MiB of %s",
              in_mib(budget->used), in_mib(budget_limit(budget)), (size_t)budget->slots,
              in_mib(budget->slot_bytes), largest->charge.holder, in_mib(largest->charge.bytes),
              largest->charge.use);
    error->retry = RETRY_NEVER;
    return error_hint(error, "Raise taskmanager.memory.managed.size, take more slots with a higher "
                             "parallelism, keep keyed state on disk with state.backend.type: "
                             "rocksdb, or keep less, as with a TTL. Then resume from the last "
                             "checkpoint.");
}

int budget_settle(struct budget *budget, struct account *account, struct charge charge,
                  struct error *error)
{
    size_t before = account->charge.bytes, now = charge.bytes / BUDGET_CHUNK * BUDGET_CHUNK;
    int status = 0;

    pthread_mutex_lock(&budget->lock);
    if (before == 0 && now > 0)
        DL_APPEND(budget->accounts, account);
    if (before > 0 && now == 0)
        DL_DELETE(budget->accounts, account);
    account->charge = (struct charge){charge.holder, charge.use, now};
    budget->used += now - before;
    if (now > before && budget->used > budget_limit(budget))
        status = refuse(budget, account, error);
    pthread_mutex_unlock(&budget->lock);
    return status;
}

void budget_close(struct budget *budget, struct account *account)
{
    if (account->charge.bytes > 0)
        budget_settle(budget, account, (struct charge){0}, &(struct error){0});
}
