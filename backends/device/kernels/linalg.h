/* Factorisations of small matrices, with a thread for each.
 *
 * A kernel takes its inputs, its outputs, `work` and, if it can fail, a flag for each matrix. Each
 * thread has a grid of W in `work`, interleaved with the other threads' so that accesses coalesce.
 * The outputs of a matrix that fails are NaN. */

struct factoring {
    struct layout batch; /* of the inputs */
    i64 rows, columns;   /* of the first input */
    i64 steps[2][2];     /* from row to row and from column to column, in each input */
    i64 out_starts[3];
    i64 right_sides;  /* for solve */
    i64 threads_each; /* solve shares a matrix's right sides among this many threads */
    i64 first, count; /* the slice of the threads */
};

#ifdef ON_DEVICE

#define PRECISION ((W)1 / (W)((i64)1 << (sizeof(W) == 8 ? 52 : 23)))

/* For rotations, a matrix is scaled to about 2^HEADROOM, and what falls below NOISE is left alone.
 * That is as wide a range as leaves squares and their rounding errors in that of W. */
#define HEADROOM (sizeof(W) == 8 ? 480 : 48)
#define NOISE ldexp((W)1, -HEADROOM)

enum { SWEEP_LIMIT = 100 };

/* A view of part of a thread's scratch. */
struct grid {
    GLOBAL W *cells;
    int rows, columns, down, across;
};

#define CELL(grid, row, column) ((grid).cells[(row) * (grid).down + (column) * (grid).across])

INLINE struct grid own_grid(GLOBAL W *work, const struct factoring *p, int rows, int columns) {
    struct grid own = {work + THREAD, rows, columns, columns * (int)p->count, (int)p->count};
    return own;
}

INLINE struct grid part_of(struct grid a, int row, int column, int rows, int columns) {
    struct grid part = {&CELL(a, row, column), rows, columns, a.down, a.across};
    return part;
}

INLINE struct grid rows_of(struct grid a, int first, int count) {
    return part_of(a, first, 0, count, a.columns);
}

INLINE struct grid transpose_of(struct grid a) {
    struct grid turned = {a.cells, a.columns, a.rows, a.across, a.down};
    return turned;
}

INLINE i64 matrix_start(const struct factoring *p, i64 number, int input) {
    i64 at[LAYOUT_OPERANDS];
    locate(&p->batch, number, at);
    return at[input];
}

INLINE void read_grid(struct grid a, GLOBAL const T *from, i64 down, i64 across) {
    for (int i = 0; i < a.rows; i++)
        for (int j = 0; j < a.columns; j++) CELL(a, i, j) = (W)from[i * down + j * across];
}

INLINE void read_matrix(struct grid a, GLOBAL const T *x, const struct factoring *p, i64 number) {
    read_grid(a, x + matrix_start(p, number, 0), p->steps[0][0], p->steps[0][1]);
}

/* Writes a, or NaN in its place, as one item of a dense batch. */
INLINE void write_item(GLOBAL T *batch, i64 number, struct grid a, bool valid) {
    batch += number * a.rows * a.columns;
    for (int i = 0; i < a.rows; i++)
        for (int j = 0; j < a.columns; j++) *batch++ = valid ? (T)CELL(a, i, j) : (T)NAN;
}

INLINE void make_identity(struct grid a) {
    for (int i = 0; i < a.rows; i++)
        for (int j = 0; j < a.columns; j++) CELL(a, i, j) = i == j ? (W)1 : (W)0;
}

INLINE void exchange_columns(struct grid a, int left, int right) {
    for (int i = 0; left != right && i < a.rows; i++) {
        W moved = CELL(a, i, left);
        CELL(a, i, left) = CELL(a, i, right);
        CELL(a, i, right) = moved;
    }
}

/* The largest magnitude, or NaN if there is one. */
INLINE W peak_of(struct grid a) {
    W peak = 0;
    for (int i = 0; i < a.rows; i++) {
        for (int j = 0; j < a.columns; j++) {
            W size = fabs(CELL(a, i, j));
            if (size > peak || isnan(size)) peak = size;
        }
    }
    return peak;
}

INLINE void shift_exponents(struct grid a, int shift) {
    for (int i = 0; i < a.rows; i++)
        for (int j = 0; j < a.columns; j++) CELL(a, i, j) = ldexp(CELL(a, i, j), shift);
}

/* Divides a finite grid by a power of two, whose exponent it gives, so that its peak is about
 * 2^headroom and its squares stay in range. */
INLINE int scale_peak(struct grid a, int headroom) {
    int exponent;
    frexp(peak_of(a), &exponent);
    shift_exponents(a, headroom - exponent);
    return exponent - headroom;
}

/* Of a column that has been scaled. */
INLINE W length_of(struct grid column) {
    W squares = 0;
    for (int i = 0; i < column.rows; i++) squares += CELL(column, i, 0) * CELL(column, i, 0);
    return sqrt(squares);
}

/* Replaces a column by the unit normal of a mirror that leaves only its first entry, and gives
 * that entry. The normal is zero if the column needs no mirror. */
INLINE W make_mirror(struct grid column) {
    W head = CELL(column, 0, 0);
    CELL(column, 0, 0) = 0;
    if (peak_of(column) == 0) return head;
    CELL(column, 0, 0) = head;
    int exponent = scale_peak(column, 0);
    W image = -copysign(length_of(column), head);
    CELL(column, 0, 0) -= image;
    W size = length_of(column);
    for (int i = 0; i < column.rows; i++) CELL(column, i, 0) /= size;
    return ldexp(image, exponent);
}

INLINE void apply_mirror(struct grid normal, struct grid a) {
    for (int j = 0; j < a.columns; j++) {
        W along = 0;
        for (int i = 0; i < a.rows; i++) along += CELL(normal, i, 0) * CELL(a, i, j);
        for (int i = 0; i < a.rows; i++) {
            W shift = along * CELL(normal, i, 0); /* which might overflow if doubled */
            CELL(a, i, j) = CELL(a, i, j) - shift - shift;
        }
    }
}

/* Householder's QR, which turns a into R. The mirrors wait in q, and are multiplied out in place,
 * last first. */
INLINE void triangulate(struct grid a, struct grid q) {
    for (int k = 0; k < q.columns; k++) {
        int height = a.rows - k;
        for (int i = 0; i < a.rows; i++) CELL(q, i, k) = i < k ? (W)0 : CELL(a, i, k);
        for (int i = k + 1; i < a.rows; i++) CELL(a, i, k) = 0;
        struct grid normal = part_of(q, k, k, height, 1);
        CELL(a, k, k) = make_mirror(normal);
        apply_mirror(normal, part_of(a, k, k + 1, height, a.columns - k - 1));
    }
    for (int k = q.columns - 1; k >= 0; k--) {
        int height = a.rows - k;
        apply_mirror(part_of(q, k, k, height, 1), part_of(q, k, k + 1, height, q.columns - k - 1));
        W twice_head = 2 * CELL(q, k, k);
        for (int i = k; i < a.rows; i++)
            CELL(q, i, k) = (i == k ? (W)1 : (W)0) - twice_head * CELL(q, i, k);
    }
}

/* The grid is [M, N + K]: the matrix and Q, side by side. */
KERNEL ivyc_factor_qr(GLOBAL const T *x, GLOBAL T *qs, GLOBAL T *rs, GLOBAL W *work,
                      PARAMETERS(struct factoring)) {
    if (THREAD >= p.count) return;
    i64 number = p.first + THREAD;
    int m = (int)p.rows, n = (int)p.columns, k = m < n ? m : n;
    struct grid own = own_grid(work, &p, m, n + k);
    struct grid a = part_of(own, 0, 0, m, n), q = part_of(own, 0, n, m, k);
    read_matrix(a, x, &p, number);
    bool valid = isfinite(peak_of(a));
    if (valid) triangulate(a, q);
    write_item(qs + p.out_starts[0], number, q, valid);
    write_item(rs + p.out_starts[1], number, rows_of(a, 0, k), valid);
}

/* The tangent of Jacobi's rotation for the symmetric matrix [[left, shared], [shared, right]]. */
INLINE W jacobi_tangent(W left, W right, W shared) {
    W gap = right - left;
    return 2 * shared / (gap + copysign(sqrt(gap * gap + 4 * shared * shared), gap));
}

INLINE void turn_columns(struct grid a, int left, int right, W tangent) {
    W cosine = 1 / sqrt(1 + tangent * tangent), sine = cosine * tangent;
    for (int i = 0; i < a.rows; i++) {
        W u = CELL(a, i, left), v = CELL(a, i, right);
        CELL(a, i, left) = cosine * u - sine * v;
        CELL(a, i, right) = cosine * v + sine * u;
    }
}

/* Sorts the columns so that the last row, times `direction`, ascends. */
INLINE void sort_by_last_row(struct grid a, W direction) {
    int key = a.rows - 1;
    for (int done = 0; done < a.columns - 1; done++) {
        int least = done;
        for (int j = done + 1; j < a.columns; j++)
            if (direction * CELL(a, key, j) < direction * CELL(a, key, least)) least = j;
        exchange_columns(a, done, least);
    }
}

/* One sweep towards a diagonal matrix, over a symmetric one that is stacked on its basis. False if
 * there was nothing left to do. */
INLINE bool sweep_symmetric(struct grid stack) {
    bool turned = false;
    for (int i = 0; i < stack.columns; i++) {
        for (int j = i + 1; j < stack.columns; j++) {
            W left = CELL(stack, i, i), right = CELL(stack, j, j), shared = CELL(stack, i, j);
            if (fabs(shared) <= NOISE ||
                fabs(shared) <= PRECISION * sqrt(fabs(left)) * sqrt(fabs(right)))
                continue;
            W tangent = jacobi_tangent(left, right, shared);
            turn_columns(stack, i, j, tangent);
            CELL(stack, i, i) = left - tangent * shared;
            CELL(stack, j, j) = right + tangent * shared;
            CELL(stack, i, j) = CELL(stack, j, i) = 0;
            for (int k = 0; k < stack.columns; k++) {
                CELL(stack, i, k) = CELL(stack, k, i);
                CELL(stack, j, k) = CELL(stack, k, j);
            }
            turned = true;
        }
    }
    return turned;
}

/* The grid is [2 N + 1, N]: the matrix, the vectors and the values, stacked. */
KERNEL ivyc_factor_eigh(GLOBAL const T *x, GLOBAL T *all_values, GLOBAL T *all_vectors,
                        GLOBAL W *work, GLOBAL i32 *flags, PARAMETERS(struct factoring)) {
    if (THREAD >= p.count) return;
    i64 number = p.first + THREAD;
    int n = (int)p.rows, sweeps = 0;
    struct grid own = own_grid(work, &p, 2 * n + 1, n);
    struct grid a = rows_of(own, 0, n), vectors = rows_of(own, n, n),
                values = rows_of(own, 2 * n, 1);
    read_matrix(a, x, &p, number);
    for (int i = 0; i < n; i++)
        for (int j = i + 1; j < n; j++) CELL(a, i, j) = CELL(a, j, i);
    bool valid = isfinite(peak_of(a));
    if (valid) {
        int exponent = scale_peak(a, HEADROOM);
        make_identity(vectors);
        while (sweeps < SWEEP_LIMIT && sweep_symmetric(rows_of(own, 0, 2 * n))) sweeps++;
        valid = sweeps < SWEEP_LIMIT;
        for (int j = 0; j < n; j++) CELL(values, 0, j) = ldexp(CELL(a, j, j), exponent);
        sort_by_last_row(rows_of(own, n, n + 1), 1);
    }
    flags[number] = sweeps == SWEEP_LIMIT;
    write_item(all_values + p.out_starts[0], number, values, valid);
    write_item(all_vectors + p.out_starts[1], number, vectors, valid);
}

/* Likewise towards orthogonal columns, in the matrix that is the first `height` rows. */
INLINE bool sweep_columns(struct grid stack, int height) {
    W tolerance = 2 * PRECISION * sqrt((W)height);
    bool turned = false;
    for (int i = 0; i < stack.columns; i++) {
        for (int j = i + 1; j < stack.columns; j++) {
            W left = 0, right = 0, shared = 0;
            for (int k = 0; k < height; k++) {
                W u = CELL(stack, k, i), v = CELL(stack, k, j);
                left += u * u, right += v * v, shared += u * v;
            }
            W scale = sqrt(left) * sqrt(right);
            if (fmin(left, right) <= NOISE * NOISE || fabs(shared) <= tolerance * scale) continue;
            /* These are squares already, and theirs could leave the range. */
            W total = left + right;
            turn_columns(stack, i, j, jacobi_tangent(left / total, right / total, shared / total));
            turned = true;
        }
    }
    return turned;
}

/* Sets u to a's orthogonal columns at unit length. Dividing would not do for those that are zero
 * or noise, which come last and get whatever completes the set. */
INLINE void find_directions(struct grid a, struct grid u) {
    triangulate(a, u);
    for (int j = 0; j < u.columns; j++)
        for (int i = 0; CELL(a, j, j) < 0 && i < u.rows; i++) CELL(u, i, j) = -CELL(u, i, j);
}

/* A wide matrix is factored as its transpose. With L = max(M, N), the grid is [2 L + K + 1, K]:
 * the matrix, V, S and U, stacked. */
KERNEL ivyc_factor_svd(GLOBAL const T *x, GLOBAL T *us, GLOBAL T *ss, GLOBAL T *vhs, GLOBAL W *work,
                       GLOBAL i32 *flags, PARAMETERS(struct factoring)) {
    if (THREAD >= p.count) return;
    i64 number = p.first + THREAD;
    bool wide = p.rows < p.columns;
    int m = (int)(wide ? p.columns : p.rows), k = (int)(wide ? p.rows : p.columns), sweeps = 0;
    struct grid own = own_grid(work, &p, 2 * m + k + 1, k);
    struct grid a = rows_of(own, 0, m), v = rows_of(own, m, k), s = rows_of(own, m + k, 1),
                u = rows_of(own, m + k + 1, m);
    read_matrix(wide ? transpose_of(a) : a, x, &p, number);
    bool valid = isfinite(peak_of(a));
    if (valid) {
        int exponent = scale_peak(a, HEADROOM);
        make_identity(v);
        while (sweeps < SWEEP_LIMIT && sweep_columns(rows_of(own, 0, m + k), m)) sweeps++;
        valid = sweeps < SWEEP_LIMIT;
        for (int j = 0; j < k; j++) {
            struct grid column = part_of(a, 0, j, m, 1);
            int shift = exponent + scale_peak(column, 0);
            CELL(s, 0, j) = ldexp(length_of(column), shift);
        }
        sort_by_last_row(rows_of(own, 0, m + k + 1), -1);
        find_directions(a, u);
    }
    flags[number] = sweeps == SWEEP_LIMIT;
    write_item(us + p.out_starts[0], number, wide ? v : u, valid);
    write_item(ss + p.out_starts[1], number, s, valid);
    write_item(vhs + p.out_starts[2], number, transpose_of(wide ? u : v), valid);
}

/* False if the matrix is not finite and positive definite. */
INLINE bool take_square_root(struct grid a) {
    for (int j = 0; j < a.columns; j++) {
        for (int i = 0; i < j; i++) CELL(a, i, j) = 0;
        for (int i = j; i < a.rows; i++) {
            W entry = CELL(a, i, j);
            for (int k = 0; k < j; k++) entry -= CELL(a, i, k) * CELL(a, j, k);
            if (i == j && (entry <= 0 || !isfinite(entry))) return false;
            CELL(a, i, j) = i == j ? sqrt(entry) : entry / CELL(a, j, j);
        }
    }
    return true;
}

/* The grid is [N, N]. */
KERNEL ivyc_factor_cholesky(GLOBAL const T *x, GLOBAL T *roots, GLOBAL W *work, GLOBAL i32 *flags,
                            PARAMETERS(struct factoring)) {
    if (THREAD >= p.count) return;
    i64 number = p.first + THREAD;
    struct grid a = own_grid(work, &p, (int)p.rows, (int)p.rows);
    read_matrix(a, x, &p, number);
    bool valid = take_square_root(a);
    flags[number] = !valid;
    write_item(roots + p.out_starts[0], number, a, valid);
}

/* Row reduction with partial pivoting, which leaves U in the upper triangle. Gives the sign of the
 * permutation, or 0 at a zero pivot. */
INLINE int reduce_rows(struct grid a) {
    int parity = 1;
    for (int k = 0; k < a.rows; k++) {
        int chosen = k;
        W pivot = CELL(a, k, k);
        for (int i = k + 1; i < a.rows; i++)
            if (fabs(CELL(a, i, k)) > fabs(pivot)) chosen = i, pivot = CELL(a, i, k);
        if (pivot == 0) return 0;
        if (chosen != k) parity = -parity;
        exchange_columns(transpose_of(a), k, chosen);
        for (int i = k + 1; i < a.rows; i++) {
            W multiple = CELL(a, i, k) / pivot;
            for (int j = k + 1; j < a.columns; j++) CELL(a, i, j) -= multiple * CELL(a, k, j);
        }
    }
    return parity;
}

INLINE void substitute_back(struct grid upper, struct grid b) {
    for (int j = 0; j < b.columns; j++) {
        for (int i = b.rows - 1; i >= 0; i--) {
            W entry = CELL(b, i, j);
            for (int k = i + 1; k < b.rows; k++) entry -= CELL(upper, i, k) * CELL(b, k, j);
            CELL(b, i, j) = entry / CELL(upper, i, i);
        }
    }
}

/* Each of a matrix's threads reduces it anew, beside every threads_each-th right side. The grid is
 * [N, N + ceil(right_sides / threads_each)]. */
KERNEL ivyc_solve_systems(GLOBAL const T *x, GLOBAL const T *rights, GLOBAL T *solutions,
                          GLOBAL W *work, GLOBAL i32 *flags, PARAMETERS(struct factoring)) {
    if (THREAD >= p.count) return;
    i64 number = p.first + THREAD, first_side = take_digit(&number, p.threads_each);
    int n = (int)p.rows, sides = (int)((p.right_sides - first_side - 1) / p.threads_each + 1);
    /* Stored by columns, so that neighbours with a side more or less still coalesce. */
    struct grid own = transpose_of(own_grid(work, &p, n + sides, n));
    struct grid a = part_of(own, 0, 0, n, n), b = part_of(own, 0, n, n, sides);
    read_matrix(a, x, &p, number);
    read_grid(b, rights + matrix_start(&p, number, 1) + first_side * p.steps[1][1], p.steps[1][0],
              p.threads_each * p.steps[1][1]);
    bool has_nan = isnan(peak_of(a)), singular = !has_nan && reduce_rows(own) == 0;
    bool valid = !has_nan && !singular;
    if (valid) substitute_back(a, b);
    if (first_side == 0) flags[number] = singular;
    solutions += p.out_starts[0] + number * n * p.right_sides + first_side;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < sides; j++)
            solutions[i * p.right_sides + j * p.threads_each] = valid ? (T)CELL(b, i, j) : (T)NAN;
}

/* The grid is [N, N]. The exponents are summed apart, so only the result can leave W's range. */
KERNEL ivyc_find_determinants(GLOBAL const T *x, GLOBAL T *determinants, GLOBAL W *work,
                              PARAMETERS(struct factoring)) {
    if (THREAD >= p.count) return;
    i64 number = p.first + THREAD;
    struct grid a = own_grid(work, &p, (int)p.rows, (int)p.rows);
    read_matrix(a, x, &p, number);
    W product = isnan(peak_of(a)) ? (W)NAN : (W)reduce_rows(a);
    int exponents = 0;
    for (int k = 0; product != 0 && k < a.rows; k++) {
        W pivot = CELL(a, k, k);
        int exponent = 0;
        /* A few dozen fractions, none under a half, cannot underflow. */
        product *= isfinite(pivot) ? frexp(pivot, &exponent) : pivot;
        exponents += exponent;
    }
    determinants[p.out_starts[0] + number] = (T)ldexp(product, exponents);
}

#endif
