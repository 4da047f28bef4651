/* The cache by itself, with no compiler. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "backends/jit/cache.h"
#include "tests/backends/jit/helpers.h"

static cache_folder folder;

static jit_bytes text(const char *characters) {
    return (jit_bytes){characters, strlen(characters)};
}

static void open_folder(void) { ck_assert_msg(folder_open(&folder, reason), "%s", reason); }

static void store(const char *key, jit_bytes blob) {
    ck_assert_msg(cache_store(&folder, text(key), blob, reason), "%s", reason);
}

/* Whether the key is found. If so, it must give this blob. */
static bool holds(const char *key, jit_bytes blob) {
    cache_entry entry;
    if (!cache_find(&folder, text(key), &entry)) return false;
    ck_assert(entry.size == blob.size && memcmp(entry.data, blob.data, blob.size) == 0);
    cache_release(&entry);
    return true;
}

static const char *path_of(const char *key) {
    cache_entry entry;
    ck_assert(cache_find(&folder, text(key), &entry));
    const char *path = in_cache(entry.name);
    cache_release(&entry);
    return path;
}

static const char *start_with_one_entry(void) {
    start_afresh();
    open_folder();
    store("key", text("the blob itself"));
    return path_of("key");
}

static bool holds_that_entry(void) { return holds("key", text("the blob itself")); }

static void assert_folder_refused(const char *why) {
    ck_assert(!folder_open(&folder, reason));
    ASSERT_REASON(why);
}

static void assert_folder_is(const char *name) {
    open_folder();
    ck_assert_str_eq(folder.shown, scratch_path(name));
    ck_assert_int_eq(facts_of(folder.shown).st_mode & 0777, 0700);
    folder_close(&folder);
}

TEST(blobs_come_back_by_key) {
    start_with_one_entry();
    ck_assert(holds_that_entry() && !holds("other", text("")));
    store("key", text("new"));
    store("", text(""));
    ck_assert(holds("key", text("new")) && holds("", text("")));
    ck_assert_int_eq(count_cached(), 2);
}

TEST(the_variables_choose_the_folder_in_order) {
    MUST(chdir(scratch_path("")));
    umask(0);
    MUST(setenv("IVYC_CACHE_DIR", scratch_path("a/b"), 1));
    MUST(setenv("XDG_CACHE_HOME", scratch_path("xdg"), 1));
    MUST(setenv("HOME", scratch_path("home"), 1));
    assert_folder_is("a/b");
    MUST(setenv("IVYC_CACHE_DIR", "relative", 1));
    assert_folder_refused("not an absolute path");
    MUST(setenv("IVYC_CACHE_DIR", "", 1));
    assert_folder_is("xdg/ivyc");
    MUST(setenv("XDG_CACHE_HOME", "relative", 1));
    assert_folder_is("home/.cache/ivyc");
    MUST(setenv("HOME", "relative", 1));
    assert_folder_refused("there is no cache folder");
    ck_assert(!exists("relative"));
}

TEST(bad_settings_are_explained) {
    write_text(start_afresh(), "a file");
    MUST(setenv("IVYC_CACHE_DIR", in_cache("below"), 1));
    assert_folder_refused("Not a directory");
    static char long_path[2 * PATH_MAX];
    memset(long_path, '/', sizeof long_path - 1);
    MUST(setenv("IVYC_CACHE_DIR", long_path, 1));
    assert_folder_refused("too long");
    MUST(setenv("IVYC_CACHE_MB", "-1", 1));
    assert_folder_refused("not a whole number");
}

LOOP_TEST(what_others_can_write_to_is_not_used, 2) {
    const char *entry = start_with_one_entry();
    mode_t others = row ? S_IWGRP : S_IWOTH;
    MUST(chmod(entry, 0600 | others));
    ck_assert(!holds_that_entry());
    MUST(chmod(folder.shown, 0700 | others));
    assert_folder_refused("others can write to it");
}

TEST(what_belongs_to_others_is_not_used) {
    const char *entry = start_with_one_entry();
    if (skipped(chown(entry, OTHER_USER, (gid_t)-1) != 0, "root")) return;
    ck_assert(!holds_that_entry());
    MUST(chown(folder.shown, OTHER_USER, (gid_t)-1));
    assert_folder_refused("belongs to another user");
}

TEST(links_and_fifos_are_not_entries) {
    const char *entry = start_with_one_entry();
    MUST(rename(entry, scratch_path("moved")));
    MUST(symlink(scratch_path("moved"), entry));
    ck_assert(!holds_that_entry());
    MUST(unlink(entry));
    MUST(mkfifo(entry, 0600));
    ck_assert(!holds_that_entry());
}

TEST(every_flipped_bit_and_every_cut_is_noticed) {
    const char *entry = start_with_one_entry();
    int file = open(entry, O_RDWR);
    off_t size = facts_of(entry).st_size;
    for (off_t place = 0; place < size; place++) {
        unsigned char byte;
        ck_assert_int_eq(pread(file, &byte, 1, place), 1);
        for (int bit = 0; bit <= 8; bit++) {
            unsigned char changed = (unsigned char)(byte ^ 1 << bit);
            ck_assert_int_eq(pwrite(file, &changed, 1, place), 1);
            ck_assert(holds_that_entry() == (changed == byte));
        }
    }
    while (size > 0) {
        MUST(ftruncate(file, --size));
        ck_assert(!holds_that_entry());
    }
    close(file);
}

TEST(a_colliding_key_is_a_miss) {
    const char *entry = start_with_one_entry();
    store("yek", text("some other blob"));
    MUST(rename(path_of("yek"), entry));
    ck_assert(!holds_that_entry());
}

TEST(an_entry_knows_when_it_was_replaced) {
    start_with_one_entry();
    cache_entry entry;
    ck_assert(cache_find(&folder, text("key"), &entry) && cache_is_in_place(&folder, &entry));
    store("key", text("new"));
    ck_assert(!cache_is_in_place(&folder, &entry));
    cache_release(&entry);
}

TEST(the_least_recently_used_go_first) {
    static const char zeros[1 << 20];
    const jit_bytes third = {zeros, 300000}, whole = {zeros, sizeof zeros};
    start_afresh();
    MUST(setenv("IVYC_CACHE_MB", "1", 1));
    open_folder();
    const char *const keys[] = {"oldest", "older", "old"};
    for (int i = 0; i < COUNT(keys); i++) {
        store(keys[i], third);
        set_age(path_of(keys[i]), 100 - i);
    }
    ck_assert(holds("oldest", third));
    store("new", third);
    store("too large", whole);
    ck_assert(!holds("older", third) && !holds("too large", whole));
    ck_assert(holds("oldest", third) && holds("old", third) && holds("new", third));
}

TEST(trimming_clears_stale_temporaries_and_nothing_foreign) {
    start_with_one_entry();
    const char *const foreign[] = {"notes", "0123456789abcdef.ivyc.bak", "0123.ivyc",
                                   "ivyc-unfinished-business"};
    for (int i = 0; i < COUNT(foreign); i++) {
        write_text(in_cache(foreign[i]), "keep");
        set_age(in_cache(foreign[i]), 99999);
    }
    MUST(mkdir(in_cache("ivyc-unfinished-folder"), 0700));
    MUST(symlink(folder.shown, in_cache("ivyc-unfinished-folder/link")));
    set_age(in_cache("ivyc-unfinished-folder"), 4000);
    MUST(close(creat(in_cache("ivyc-unfinished-killed"), 0600)));
    set_age(in_cache("ivyc-unfinished-killed"), 4000);
    MUST(close(creat(in_cache("ivyc-unfinished-recent"), 0600)));

    folder.limit_bytes = 0;
    store("another", text("blob"));
    for (int i = 0; i < COUNT(foreign); i++) ck_assert(exists(in_cache(foreign[i])));
    ck_assert(exists(in_cache("ivyc-unfinished-recent")));
    ck_assert_int_eq(count_cached(), COUNT(foreign) + 1);
}

TEST(a_failed_write_keeps_the_old_entry) {
    static const char zeros[1 << 20];
    start_with_one_entry();
    ck_assert(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    MUST(setrlimit(RLIMIT_FSIZE, &(struct rlimit){sizeof zeros, sizeof zeros}));
    ck_assert(!cache_store(&folder, text("key"), (jit_bytes){zeros, sizeof zeros}, reason));
    ASSERT_REASON("File too large");
    ck_assert(holds_that_entry());
    ck_assert_int_eq(count_cached(), 1);
}
