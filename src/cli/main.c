/* All else is in libskink, so that the program and the jobs that it loads share one copy. */
#include "cli/cli.h"

int main(int argc, char **argv)
{
    return skinkp_cli_main(argc, argv);
}
