// Preloaded into a peer, this makes the processor report nothing beyond AVX2. ONNX Runtime has no setting for that.
//
// Linux can make CPUID fault. The handler then runs the instruction itself, and clears the bits.
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define BIT(number) (1u << (number))

// The leaf that lists the extended features, and their bits in each register: AVX-512 and AMX, then VNNI and AVX10.
enum { EXTENDED_FEATURES = 7 };
static const unsigned FIRST_EBX = BIT(16) | BIT(17) | BIT(21) | BIT(26) | BIT(27) | BIT(28) | BIT(30) | BIT(31);
static const unsigned FIRST_ECX = BIT(1) | BIT(6) | BIT(11) | BIT(12) | BIT(14);
static const unsigned FIRST_EDX = BIT(2) | BIT(3) | BIT(8) | BIT(22) | BIT(23) | BIT(24) | BIT(25);
static const unsigned SECOND_EAX = BIT(4) | BIT(5) | BIT(21);
static const unsigned SECOND_EDX = BIT(4) | BIT(10) | BIT(19);

static const unsigned char CPUID[] = {0x0f, 0xa2};

static long allow_cpuid(int is_allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, is_allowed); }

static void answer_cpuid(int number, siginfo_t *fault, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (fault->si_code != SI_KERNEL || memcmp((void *)registers[REG_RIP], CPUID, sizeof CPUID)) {
        // A real fault, which now happens again and ends the process.
        signal(number, SIG_DFL);
        return;
    }

    unsigned leaf = registers[REG_RAX], subleaf = registers[REG_RCX], eax, ebx, ecx, edx;
    allow_cpuid(1);
    __cpuid_count(leaf, subleaf, eax, ebx, ecx, edx);
    allow_cpuid(0);

    if (leaf == EXTENDED_FEATURES && subleaf == 0) {
        ebx &= ~FIRST_EBX;
        ecx &= ~FIRST_ECX;
        edx &= ~FIRST_EDX;
    } else if (leaf == EXTENDED_FEATURES && subleaf == 1) {
        eax &= ~SECOND_EAX;
        edx &= ~SECOND_EDX;
    }
    registers[REG_RAX] = eax;
    registers[REG_RBX] = ebx;
    registers[REG_RCX] = ecx;
    registers[REG_RDX] = edx;
    registers[REG_RIP] += sizeof CPUID;
}

__attribute__((constructor)) static void hide_avx512(void) {
    // A compiler that the peer starts has a handler of its own, so it must run as usual.
    unsetenv("LD_PRELOAD");
    struct sigaction action = {.sa_sigaction = answer_cpuid, .sa_flags = SA_SIGINFO};
    if (sigaction(SIGSEGV, &action, NULL) || allow_cpuid(0)) {
        perror("This machine cannot hide AVX-512 from the peers");
        exit(1);
    }
}
