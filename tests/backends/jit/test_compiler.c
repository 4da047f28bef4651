/* How the compiler is found, and kept apart from the host program. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "backends/jit/compiler.h"
#include "tests/backends/jit/helpers.h"

TEST(cc_is_the_default_with_or_without_a_path) {
    start_afresh();
    MUST(unsetenv("IVYC_CC"));
    ASSERT_ANSWER(RETURNING(1), 1);
    if (skipped(!exists("/usr/bin/cc"), "/usr/bin/cc")) return;
    MUST(unsetenv("PATH"));
    ASSERT_ANSWER(RETURNING(2), 2);
}

TEST(a_missing_compiler_is_explained) {
    start_afresh();
    MUST(setenv("IVYC_CC", "cc -O2", 1));
    ASSERT_REFUSED(RETURNING(1), "'cc -O2' is not on PATH");
    const char *plain = scratch_path("plain");
    write_text(plain, "exec cc \"$@\"\n");
    MUST(setenv("IVYC_CC", plain, 1));
    ASSERT_REFUSED(RETURNING(1), "is not a program");
    MUST(chmod(plain, 0700));
    ASSERT_REFUSED(RETURNING(1), "Exec format error");
    ck_assert_int_eq(count_cached(), 0);
}

TEST(the_current_folder_is_used_only_when_named) {
    start_afresh();
    MUST(chdir(scratch_path("")));
    MUST(symlink(compiler_script_path(), "nearby"));
    MUST(setenv("IVYC_CC", "./nearby", 1));
    ASSERT_ANSWER(RETURNING(1), 1);
    MUST(setenv("IVYC_CC", "nearby", 1));
    MUST(setenv("PATH", ":.:./::", 1));
    ASSERT_REFUSED(RETURNING(1), "not on PATH");
    MUST(setenv("PATH", scratch_path(""), 1));
    ASSERT_ANSWER(RETURNING(1), 1);
}

TEST(arguments_arrive_whole_and_in_order) {
    start_afresh();
    set_compiler_script("printf '%s|' \"$@\" >\"$NOTES\"; exec cc \"$@\"");
    ck_assert_int_eq(answer_of(RETURNING(sizeof T), LIST("-DT=\"a $b;\""), LIST("-lm")), 6);
    ck_assert_str_eq(read_text(getenv("NOTES")),
                     "-DT=\"a $b;\"|-shared|-fPIC|-nostartfiles|-o|kernel.so|kernel.c|-lm|");
}

TEST(failures_quote_the_diagnostics) {
    start_afresh();
    ASSERT_REFUSED(RETURNING(undeclared_name), "undeclared_name");
    ASSERT_REFUSED("int absent(void);" RETURNING(absent()), "undefined symbol: absent");
    set_compiler_script("echo first >&2; yes second | head -n 100000; exit 3");
    ASSERT_REFUSED(RETURNING(1), "failed with status 3: first");
    ck_assert_ptr_null(strstr(reason, "second"));
    set_compiler_script("kill -KILL $$");
    ASSERT_REFUSED(RETURNING(1), "died of signal 9");
    set_compiler_script("echo nothing to do");
    ASSERT_REFUSED(RETURNING(1), "left no usable output: nothing to do");
}

TEST(the_compiler_inherits_no_files_locale_or_temporary_folder) {
    const char *cache = start_afresh();
    int output = creat(scratch_path("output"), 0600);
    ck_assert(dup2(output, 1) == 1 && dup2(output, 77) == 77);
    MUST(setenv("LC_ALL", "de_DE.UTF-8", 1));
    MUST(setenv("TMPDIR", "/nowhere", 1));
    set_compiler_script("echo noise; test -e /proc/$$/fd/77 && exit 1\n"
                        "{ readlink /proc/$$/fd/0; echo $LC_ALL; } >\"$NOTES\"\n"
                        "test \"$TMPDIR/../..\" -ef \"$IVYC_CACHE_DIR/..\" || exit 2\n"
                        "mktemp -d && exec cc \"$@\"");
    ASSERT_ANSWER(RETURNING(1), 1);
    ck_assert_str_eq(read_text(getenv("NOTES")), "/dev/null\nC\n");
    ck_assert_str_eq(read_text(scratch_path("output")), "");
    ck_assert_msg(count_cached() == 1, "temporaries were left in %s", cache);
}

/* With no shell between, since shells reset the mask themselves. */
TEST(the_compiler_starts_with_default_signals) {
    start_afresh();
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    MUST(sigprocmask(SIG_BLOCK, &blocked, NULL));
    ck_assert(signal(SIGUSR2, SIG_IGN) != SIG_ERR);
    MUST(setenv("IVYC_CC", "grep", 1));
    c_compiler grep;
    ck_assert(compiler_find(&grep, reason));
    const char *const *const lists[] = {LIST("-cE", "^Sig(Blk|Ign):.*0000$", "/proc/self/status")};
    ck_assert(compiler_run(&grep, scratch_path(""), lists, 1, reason));
    ASSERT_REASON("output: 2");
}

TEST(a_host_may_have_closed_its_standard_streams) {
    start_afresh();
    int errors = dup(STDERR_FILENO);
    for (int file = 0; file <= STDERR_FILENO; file++) close(file);
    int good = answer_of(RETURNING(1), NOTHING, NOTHING);
    int bad = answer_of(RETURNING(undeclared_name), NOTHING, NOTHING);
    dup2(errors, STDERR_FILENO);
    ck_assert(good == 1 && bad == NO_ANSWER);
    ASSERT_REASON("undeclared_name");
}

static void reap_children(int number) {
    (void)number;
    int error = errno;
    while (waitpid(-1, NULL, WNOHANG) > 0) continue;
    errno = error;
}

LOOP_TEST(a_host_may_ignore_or_reap_children, 2) {
    start_afresh();
    MUST(
        sigaction(SIGCHLD, &(struct sigaction){.sa_handler = row ? reap_children : SIG_IGN}, NULL));
    ASSERT_ANSWER(RETURNING(1), 1);
    ASSERT_REFUSED(RETURNING(undeclared_name), "undeclared_name");
    set_compiler_script("cc \"$@\"; truncate -s 5000 kernel.so; echo cut short; exit 1");
    ASSERT_REFUSED(RETURNING(1), "cut short");
    ck_assert_int_eq(count_cached(), 1);
}

static void do_nothing(int number) { (void)number; }

TEST(signals_may_interrupt_the_wait) {
    start_afresh();
    MUST(sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL));
    MUST(setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL));
    int answer = answer_of(RETURNING(1), NOTHING, NOTHING);
    MUST(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL));
    ck_assert_msg(answer == 1, "%s", reason);
}

TEST(a_hung_compiler_is_killed_with_its_helpers) {
    start_afresh();
    const char *fifo = scratch_path("notes");
    MUST(mkfifo(fifo, 0600));
    struct pollfd helper = {.fd = open(fifo, O_RDONLY | O_NONBLOCK)};
    set_compiler_script("echo thinking; sleep 100 >\"$NOTES\" & wait");
    c_compiler compiler;
    ck_assert(compiler_find(&compiler, reason));
    compiler.limit_seconds = 2;
    ck_assert(!compiler_run(&compiler, scratch_path(""), NULL, 0, reason));
    ASSERT_REASON("killed after 2 s: thinking");
    ck_assert(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    ck_assert(poll(&helper, 1, 30000) == 1 && helper.revents & POLLHUP);
}

TEST(a_set_uid_program_never_compiles) {
    start_afresh();
    if (skipped(seteuid(OTHER_USER) != 0, "root")) return;
    int answer = answer_of(RETURNING(1), NOTHING, NOTHING);
    MUST(seteuid(getuid()));
    ck_assert(answer == NO_ANSWER && compiler_runs() == 0);
    ASSERT_REASON("set-uid");
}
