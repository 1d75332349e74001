#include "client/cli/options.h"

int main(int argc, char **argv)
{
    struct options options;
    command_function *command = options_parse(&options, argc, argv);
    bool done = command(&options);
    if (fflush(stdout) != 0 || ferror(stdout))
        done = fail(ARMCLD_ERROR_FILE, "cannot write to standard output");
    if (!done && problem.code)
        problem_print();
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
