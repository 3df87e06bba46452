/* tarn-inspect's command line. tarn-inspect.1 describes it. */
#include "image.h"
#include "inspect.h"

#include <fcntl.h>
#include <getopt.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <tarn/tarn.h>

enum { EXIT_USAGE = 2 };

/* A year, which any clock can hold. */
static constexpr double MAX_SECONDS = 365.0 * 24 * 60 * 60;

static const char usage[] =
    "Usage: tarn-inspect [--format text|json|folded|prometheus] [--growth SECONDS] PID|CORE\n";

static const char help[] =
    "Shows the pools of a running process that uses tarn, or of its core file. It only reads.\n"
    "\n"
    "  --format FORMAT   how to print them; text by default\n"
    "  --growth SECONDS  look twice, and list the paths of tags that changed\n"
    "  --help, --version\n";

[[noreturn]] static void refuse(const char *argument, const char *fault)
{
    complain(argument, "%s", fault);
    fputs(usage, stderr);
    exit(EXIT_USAGE);
}

static tarn_dump_format parse_format(const char *text)
{
    static const char *const names[] = {[TARN_DUMP_TEXT] = "text",
                                        [TARN_DUMP_JSON] = "json",
                                        [TARN_DUMP_FOLDED] = "folded",
                                        [TARN_DUMP_PROMETHEUS] = "prometheus"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(text, names[i]) == 0)
            return (tarn_dump_format)i;
    refuse(text, "is not a format");
}

static double parse_seconds(const char *text)
{
    char *end;
    const double seconds = strtod(text, &end);
    if (*end || !(seconds > 0 && seconds <= MAX_SECONDS))
        refuse(text, "is not a number of seconds, above 0 and at most a year's");
    return seconds;
}

static struct request parse(int count, char **arguments)
{
    static const struct option options[] = {{"format", required_argument, nullptr, 'f'},
                                            {"growth", required_argument, nullptr, 'g'},
                                            {"help", no_argument, nullptr, 'h'},
                                            {"version", no_argument, nullptr, 'v'},
                                            {}};
    struct request request = {.out = stdout};
    for (int option; (option = getopt_long(count, arguments, ":h", options, nullptr)) != -1;) {
        if (option == 'f') {
            request.format = parse_format(optarg);
        } else if (option == 'g') {
            request.growth_seconds = parse_seconds(optarg);
        } else if (option == 'h') {
            exit(printf("%s%s", usage, help) < 0);
        } else if (option == 'v') {
            exit(printf("tarn-inspect %s\n", tarn_version()) < 0);
        } else if (option == ':') {
            refuse(arguments[optind - 1], "needs a value");
        } else {
            refuse(optopt ? (char[]){'-', (char)optopt, '\0'} : arguments[optind - 1],
                   "is not an option");
        }
    }
    if (optind != count - 1)
        refuse(nullptr, "name one process id, or one core file");
    request.name = arguments[optind];
    return request;
}

static bool inspect_file(const struct request *request, int file)
{
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
        complain(request->name, "is empty, or not a regular file");
        return false;
    }
    const size_t bytes = (size_t)status.st_size;
    void *const contents = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file, 0);
    if (contents == MAP_FAILED) {
        complain(request->name, "cannot be read: %s", strerror(errno));
        return false;
    }
    const bool is_shown = inspect_core(request, contents, bytes);
    munmap(contents, bytes);
    return is_shown;
}

int main(int count, char **arguments)
{
    const struct request request = parse(count, arguments);
    if (request.name[0] && !request.name[strspn(request.name, "0123456789")])
        return inspect_process(&request) ? EXIT_SUCCESS : EXIT_FAILURE;
    /* Opening a pipe would otherwise wait for a writer. */
    const int file = open(request.name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) {
        complain(request.name, "is not a process id, and cannot be opened: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    if (request.growth_seconds > 0)
        refuse(nullptr, "--growth needs a running process");
    const bool is_shown = inspect_file(&request, file);
    close(file);
    return is_shown ? EXIT_SUCCESS : EXIT_FAILURE;
}
