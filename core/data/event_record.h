/* The bytes of TensorBoard's events. Each is an Event message of Protocol Buffers inside a
 * TFRecord: its length, that length's checksum, the message, and the message's checksum. */
#ifndef CORE_EVENT_RECORD_H
#define CORE_EVENT_RECORD_H

#include <stddef.h>
#include <stdint.h>

enum { LONGEST_TAG = 1024 };

struct event_record {
    size_t size;
    unsigned char bytes[LONGEST_TAG + 64];
};

/* The record that starts a file. Times are in seconds since 1970. */
void encode_version_event(struct event_record *record, double time);

/* The tag has at most LONGEST_TAG bytes. */
void encode_scalar_event(struct event_record *record, double time, int64_t step, const char *tag,
                         float value);

#endif
