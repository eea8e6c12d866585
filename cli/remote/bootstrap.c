#include "cli/remote/bootstrap.h"

#include "cli/common/command.h"
#include "cli/remote/dependencies.h"

#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#define ANSWER_PREFIX "libprof-remote "
#define LINUX "Linux "

enum { LONGEST_PATH_IN_CACHE = 3 * NAME_MAX };
enum { ANSWER_SIZE = PATH_MAX + 64, MAX_NOISE_BYTES = 1 << 20 };

extern const char remote_script[], remote_agent[], remote_agent_end[];

struct conversation {
    struct transport *transport;
    char answer[ANSWER_SIZE]; /* the latest, without its prefix */
    size_t noise_bytes;
    bool has_answered;
};

static void send_text(struct conversation *talk, const char *text)
{
    queue_add(&talk->transport->link.unsent, text, strlen(text));
}

/* Other lines come from the login and its start-up files. */
static bool take_answer(struct conversation *talk)
{
    struct byte_queue *received = &talk->transport->link.received;
    for (const char *end;
         queue_size(received) && (end = memchr(received->data + received->start, '\n', queue_size(received)));) {
        const char *line = received->data + received->start;
        size_t length = (size_t)(end - line), prefix = strlen(ANSWER_PREFIX);
        received->start += length + 1;
        if (length > prefix && memcmp(line, ANSWER_PREFIX, prefix) == 0) {
            snprintf(talk->answer, sizeof talk->answer, "%.*s", (int)(length - prefix), line + prefix);
            return talk->has_answered = true;
        }
        talk->noise_bytes += length + 1;
    }
    return false;
}

static bool hear_answer(struct conversation *talk)
{
    struct transport *transport = talk->transport;
    while (!take_answer(talk)) {
        if (talk->noise_bytes + queue_size(&transport->link.received) > MAX_NOISE_BYTES) {
            transport_reclaim_terminal(transport);
            command_say("'%s sh' printed over 1 MiB, and no answer from sh", transport->command);
            return false;
        }
        if (transport->link.in < 0) {
            const char *ending = transport_end(transport);
            command_say("'%s sh' %s before %s", transport->command, ending,
                        talk->has_answered ? "libprof's agent had started there"
                        : transport->status != 0
                            ? "the remote host answered"
                            : "the remote host answered. It must pass on standard input and output, "
                              "as docker exec and kubectl exec do with -i");
            return false;
        }
        transport_wait(transport);
    }
    transport_reclaim_terminal(transport);
    return true;
}

static bool answer_is(const struct conversation *talk, const char *word)
{
    return strncmp(talk->answer, word, strlen(word)) == 0;
}

static bool refuse_answer(const struct conversation *talk)
{
    const char *command = talk->transport->command;
    if (answer_is(talk, "terminal"))
        command_say(
            "'%s' gives sh a terminal, which changes the bytes that pass through it. Leave out its -t, --tty or "
            "--pty",
            command);
    else if (answer_is(talk, "homeless"))
        command_say(
            "the remote host has no private folder in which programs can run. Name a place for one, as in: --via "
            "'%s env TMPDIR=/scratch'",
            command);
    else
        command_say("'%s' runs more than one sh. Have it run one, as srun does with --ntasks=1", command);
    return false;
}

/* Returns what follows the word, or NULL after saying why not. */
static const char *expect(struct conversation *talk, const char *word)
{
    return hear_answer(talk) && (answer_is(talk, word) || refuse_answer(talk)) ? talk->answer + strlen(word) : NULL;
}

bool bootstrap_identify(struct transport *transport, char architecture[BOOTSTRAP_ARCHITECTURE_SIZE])
{
    struct conversation talk = {.transport = transport};
    send_text(&talk, remote_script);
    send_text(&talk, "libprof_identify\n");
    const char *system = expect(&talk, "system ");
    if (!system)
        return false;
    if (strcmp(system, LINUX "x86_64") != 0 && strcmp(system, LINUX "aarch64") != 0) {
        command_say("the remote host is %s, and libprof runs only on Linux x86_64 and aarch64",
                    *system ? system : "unknown");
        return false;
    }
    snprintf(architecture, BOOTSTRAP_ARCHITECTURE_SIZE, "%.*s", BOOTSTRAP_ARCHITECTURE_SIZE - 1,
             system + strlen(LINUX));
    return true;
}

struct elf_bytes bootstrap_own_agent(void)
{
    return (struct elf_bytes){(const unsigned char *)remote_agent, (size_t)(remote_agent_end - remote_agent)};
}

/* As in "glibc 2.28" or "... release version 2.28.". A remote host that cannot tell is left to its loader. */
static bool check_libc(struct conversation *talk, struct elf_bytes agent, const file_bundle_list *bundles)
{
    const char *libc = expect(talk, "libc ");
    if (!libc)
        return false;
    if (strstr(libc, "musl") || strcmp(libc, "none") == 0) {
        command_say("the remote host has %s, and libprof needs glibc",
                    *libc == 'm' ? "musl" : "no glibc loader in /lib64 or /lib");
        return false;
    }
    const char *version = strrchr(libc, ' ');
    if (version && strncmp(version, " 2.", 3) == 0)
        talk->transport->glibc_minor = (unsigned)strtoul(version + 3, NULL, 10);
    bool is_own = true;
    const char *name = "this build of libprof";
    unsigned needed = dependencies_glibc_minor(agent.data, agent.size);
    for (size_t i = 0; i < bundles->count; i++) {
        const struct bundled_file *file = &bundles->items[i].files.items[0];
        if (!file->is_optional && file->glibc_minor > needed) {
            needed = file->glibc_minor;
            name = file->name;
            is_own = i == 0;
        }
    }
    if (needed > talk->transport->glibc_minor)
        command_say("the remote host has glibc 2.%u, and %s needs 2.%u. %s", talk->transport->glibc_minor, name, needed,
                    is_own ? "The tarball that `make dist` builds runs on 2.28 and later"
                           : "Build it for the older glibc");
    return needed <= talk->transport->glibc_minor;
}

static uint32_t reversed(uint32_t bits, int count)
{
    uint32_t result = 0;
    for (int i = 0; i < count; i++)
        result = result << 1 | (bits >> i & 1);
    return result;
}

static uLong add_byte(uLong crc, size_t byte)
{
    return crc32(crc, &(Bytef){(Bytef)reversed(byte & 0xFF, 8)}, 1);
}

/* What cksum prints, the one checksum that every host has. It is zlib's CRC with the bits of each byte, and of the
 * result, in the other order, over the data and then its length. */
static uint32_t posix_checksum(const void *data, size_t size)
{
    uLong crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++)
        crc = add_byte(crc, ((const unsigned char *)data)[i]);
    for (size_t length = size; length; length >>= 8)
        crc = add_byte(crc, length);
    return reversed((uint32_t)crc, 32);
}

bool bootstrap_agent(struct transport *transport, struct elf_bytes agent, const file_bundle_list *bundles)
{
    struct conversation talk = {.transport = transport, .has_answered = true};
    size_t size = agent.size;
    char call[128];
    snprintf(call, sizeof call, "libprof_greet agent-%016llx %zu %u\n",
             (unsigned long long)remote_hash(0, agent.data, size), size, posix_checksum(agent.data, size));
    send_text(&talk, call);
    if (!check_libc(&talk, agent, bundles) || !hear_answer(&talk))
        return false;
    if (answer_is(&talk, "cached")) {
        send_text(&talk, "libprof_start\n");
    } else if (answer_is(&talk, "missing")) {
        snprintf(call, sizeof call, "libprof_take %zu\n", size);
        send_text(&talk, call);
        if (!expect(&talk, "send"))
            return false;
        queue_add(&transport->link.unsent, agent.data, size);
    } else {
        return refuse_answer(&talk);
    }
    const char *cache = expect(&talk, &REMOTE_READY[strlen(ANSWER_PREFIX)]);
    if (!cache)
        return false;
    if (snprintf(transport->cache, sizeof transport->cache, "%s", cache) < PATH_MAX - LONGEST_PATH_IN_CACHE)
        return true;
    command_say("the path of the remote cache folder is too long. Set XDG_CACHE_HOME there");
    return false;
}
