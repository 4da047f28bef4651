/* The gate that every call into BLAS or LAPACK passes. OpenBLAS has a fixed table of buffers, and
 * crashes when too many threads call it at once. It also stops its own threads at a fork, even in
 * the middle of their work. So the gate admits a limited number of callers, and none during a fork.
 */
#ifndef BACKENDS_OPENBLAS_BLAS_GATE_H
#define BACKENDS_OPENBLAS_BLAS_GATE_H

/* Call this once, before the others. */
void open_blas_gate(void);

/* enter_blas may wait. Put nothing but calls into OpenBLAS between the two: a thread that waited
 * there for a lock or for our workers could be waiting for one that is held up at the gate. */
void enter_blas(void);
void leave_blas(void);

#endif
