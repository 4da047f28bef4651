/* Uploads that travel as a kernel's parameters, and so never wait for the queue. */
enum { SMALL_UPLOAD_BYTES = 256 };

struct small_upload {
    i64 offset, count;
    unsigned char bytes[SMALL_UPLOAD_BYTES];
};

#ifdef ON_DEVICE

KERNEL ivyc_put_bytes(GLOBAL u8 *to, PARAMETERS(struct small_upload)) {
    if (THREAD < p.count) to[p.offset + THREAD] = p.bytes[THREAD];
}

#endif
