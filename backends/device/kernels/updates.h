struct updating {
    i64 count;
    i64 starts[5]; /* of the slot's inputs */
};

#ifdef ON_DEVICE

/* A thread's pack of one of the inputs. */
#define OWN(pointer, input) (pointer + p.starts[input] + THREAD * WIDTH)
#define LOAD(name, pointer, input)                                                                 \
    pack name;                                                                                     \
    LOAD_PACK(pack, name, OWN(pointer, input), 1, count)
#define STORE(name, pointer, input) STORE_PACK(pack, name, OWN(pointer, input), 1, count)

KERNEL ivyc_descend(GLOBAL T *variable, GLOBAL const T *gradient, GLOBAL const T *rate,
                    PARAMETERS(struct updating)) {
    const i64 count = lesser(WIDTH, p.count - THREAD * WIDTH);
    if (count <= 0) return;
    LOAD(x, variable, 0);
    LOAD(g, gradient, 1);
    FOR_EACH(i, WIDTH) x.items[i] -= rate[p.starts[2]] * g.items[i];
    STORE(x, variable, 0);
}

KERNEL ivyc_adam(GLOBAL T *variable, GLOBAL T *means, GLOBAL T *squares, GLOBAL const T *gradient,
                 GLOBAL const T *numbers, PARAMETERS(struct updating)) {
    enum { DECAY, MEAN_PULL, SQUARE_KEEP, SQUARE_PULL, CORRECTION, EPSILON, STRIDE };
    const i64 count = lesser(WIDTH, p.count - THREAD * WIDTH);
    if (count <= 0) return;
    numbers += p.starts[4];
    LOAD(x, variable, 0);
    LOAD(m, means, 1);
    LOAD(v, squares, 2);
    LOAD(g, gradient, 3);
    FOR_EACH(i, WIDTH) {
        m.items[i] += numbers[MEAN_PULL] * (g.items[i] - m.items[i]);
        v.items[i] =
            numbers[SQUARE_KEEP] * v.items[i] + numbers[SQUARE_PULL] * g.items[i] * g.items[i];
        x.items[i] = x.items[i] * numbers[DECAY] -
                     numbers[STRIDE] * m.items[i] /
                         (sqrt(v.items[i]) * numbers[CORRECTION] + numbers[EPSILON]);
    }
    STORE(x, variable, 0);
    STORE(m, means, 1);
    STORE(v, squares, 2);
}

#endif
