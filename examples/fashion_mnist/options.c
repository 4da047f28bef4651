#include "options.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum { EXIT_USAGE = 2 };

static const struct options defaults = {.data = "/usr/share/datasets/fashion-mnist",
                                        .out = "fashion_mnist_run",
                                        .epochs = 4,
                                        .batch_size = 64,
                                        .save_every = 200};

static void print_help(const char *program) {
    printf("Usage: %s [OPTION]...\n"
           "Trains a small CNN on Fashion-MNIST, going on from the checkpoint if there is one.\n\n"
           "  --data DIR      the four IDX files, gzipped or not (%s)\n"
           "  --out DIR       for the checkpoint, test logits and TensorBoard log (%s)\n"
           "  --epochs N      passes over the data (%d)\n"
           "  --batch N       examples in a step, for each process (%d)\n"
           "  --save-every N  steps between checkpoints and lines of progress (%d)\n"
           "  --seed N        for the weights, the dropout and the order of the data (%d)\n",
           program, defaults.data, defaults.out, defaults.epochs, defaults.batch_size,
           defaults.save_every, defaults.seed);
}

static int number_from(const char *option, const char *text, int least) {
    char *end;
    long long number = strtoll(text, &end, 10);
    if (end != text && !*end && number >= least && number <= INT_MAX) return (int)number;
    fprintf(stderr, "%s is '%s'; it must be a whole number from %d to %d\n", option, text, least,
            INT_MAX);
    exit(EXIT_USAGE);
}

struct options read_options(int argc, char **argv) {
    static const struct option known[] = {{"data", required_argument, NULL, 'd'},
                                          {"out", required_argument, NULL, 'o'},
                                          {"epochs", required_argument, NULL, 'e'},
                                          {"batch", required_argument, NULL, 'b'},
                                          {"save-every", required_argument, NULL, 'v'},
                                          {"seed", required_argument, NULL, 's'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    struct options options = defaults;
    for (int code; (code = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        switch (code) {
        case 'd': options.data = optarg; break;
        case 'o': options.out = optarg; break;
        case 'e': options.epochs = number_from("--epochs", optarg, 1); break;
        case 'b': options.batch_size = number_from("--batch", optarg, 1); break;
        case 'v': options.save_every = number_from("--save-every", optarg, 1); break;
        case 's': options.seed = number_from("--seed", optarg, 0); break;
        case 'h': print_help(argv[0]); exit(EXIT_SUCCESS);
        default: exit(EXIT_USAGE);
        }
    }
    if (optind == argc) return options;
    fprintf(stderr, "'%s' is not an option; see --help\n", argv[optind]);
    exit(EXIT_USAGE);
}
