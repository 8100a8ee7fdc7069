/* A shared object that has nothing to do with Skink. */
int answer(void);

int answer(void)
{
    return 42;
}
