/* The command line. */
#ifndef FASHION_MNIST_OPTIONS_H
#define FASHION_MNIST_OPTIONS_H

struct options {
    const char *data, *out; /* folders */
    int epochs, batch_size, save_every, seed;
};

/* Exits after --help, or a mistake. */
struct options read_options(int argc, char **argv);

#endif
