#include "core/data/event_record.h"

#include <string.h>

enum { LENGTH_BYTES = 8, CHECKSUM_BYTES = 4, HEADER_BYTES = LENGTH_BYTES + CHECKSUM_BYTES };

/* A field's key is its number in event.proto or summary.proto, and its wire type. */
enum { VARINT = 0, FIXED_64 = 1, DELIMITED = 2, FIXED_32 = 5 };
enum key {
    EVENT_WALL_TIME = 1 << 3 | FIXED_64,
    EVENT_STEP = 2 << 3 | VARINT,
    EVENT_FILE_VERSION = 3 << 3 | DELIMITED,
    EVENT_SUMMARY = 5 << 3 | DELIMITED,
    SUMMARY_VALUE = 1 << 3 | DELIMITED,
    VALUE_TAG = 1 << 3 | DELIMITED,
    VALUE_SIMPLE = 2 << 3 | FIXED_32
};

/* CRC-32C, rotated and offset as TFRecord asks. */
static uint32_t masked_checksum(const unsigned char *bytes, size_t count) {
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < count; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? UINT32_C(0x82F63B78) : 0);
    }
    crc = ~crc;
    return (crc >> 15 | crc << 17) + UINT32_C(0xA282EAD8);
}

static void put_little_endian(struct event_record *record, uint64_t value, size_t count) {
    for (size_t i = 0; i < count; i++)
        record->bytes[record->size++] = (unsigned char)(value >> 8 * i);
}

static void put_varint(struct event_record *record, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        record->bytes[record->size++] = (unsigned char)(value | 0x80);
    record->bytes[record->size++] = (unsigned char)value;
}

/* A key and the number that follows it: a value, or the length of what comes next. */
static void put_field(struct event_record *record, enum key key, uint64_t number) {
    put_varint(record, key);
    put_varint(record, number);
}

static void put_text(struct event_record *record, enum key key, const char *text) {
    put_field(record, key, strlen(text));
    while (*text) record->bytes[record->size++] = (unsigned char)*text++;
}

/* The bytes of a delimited field that holds so many, with its key and its length. */
static size_t delimited_size(size_t contents) {
    size_t size = 2 + contents;
    for (; contents >= 0x80; contents >>= 7) size++;
    return size;
}

static void begin_event(struct event_record *record, double time) {
    uint64_t bits;
    memcpy(&bits, &time, sizeof bits);
    record->size = HEADER_BYTES;
    put_varint(record, EVENT_WALL_TIME);
    put_little_endian(record, bits, sizeof bits);
}

static void end_event(struct event_record *record) {
    size_t length = record->size - HEADER_BYTES;
    record->size = 0;
    put_little_endian(record, length, LENGTH_BYTES);
    put_little_endian(record, masked_checksum(record->bytes, LENGTH_BYTES), CHECKSUM_BYTES);
    record->size += length;
    put_little_endian(record, masked_checksum(record->bytes + HEADER_BYTES, length),
                      CHECKSUM_BYTES);
}

void encode_version_event(struct event_record *record, double time) {
    begin_event(record, time);
    put_text(record, EVENT_FILE_VERSION, "brain.Event:2");
    end_event(record);
}

void encode_scalar_event(struct event_record *record, double time, int64_t step, const char *tag,
                         float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    size_t value_size = delimited_size(strlen(tag)) + 1 + sizeof bits;
    begin_event(record, time);
    if (step != 0) put_field(record, EVENT_STEP, (uint64_t)step);
    put_field(record, EVENT_SUMMARY, delimited_size(value_size));
    put_field(record, SUMMARY_VALUE, value_size);
    put_text(record, VALUE_TAG, tag);
    put_varint(record, VALUE_SIMPLE);
    put_little_endian(record, bits, sizeof bits);
    end_event(record);
}
