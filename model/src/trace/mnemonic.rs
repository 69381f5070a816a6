//! The sort of an instruction, from its RISC-V, Arm or x86 disassembly. In doubt it is unknown.

use cyclestack_spec::Kind;

/// What follows `b` or `b.` in a conditional branch of RISC-V or Arm.
const CONDITIONS: [&str; 26] = [
    "eq", "ne", "lt", "ge", "gt", "le", "ltu", "geu", "gtu", "leu", "eqz", "nez", "ltz", "gez",
    "gtz", "lez", "cs", "cc", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls",
];

/// Instructions after which some core throws away all that it has fetched: barriers, system calls
/// and their returns, and writes to control registers. RISC-V's, then Arm's, then x86's.
#[rustfmt::skip]
const BARRIERS: [&str; 57] = [
    "fence", "sfence", "hfence", "ecall", "ebreak", "mret", "sret", "wfi", "vsetvl", "vsetvli",
    "vsetivli", "frflags", "fsflags", "frrm", "fsrm", "frcsr", "fscsr",
    "isb", "dsb", "dmb", "sb", "svc", "hvc", "smc", "eret", "wfe", "msr", "mcr", "vmsr", "cps", "tlbi",
    "sev", "sevl", "eretaa", "eretab", "wfet", "wfit", "setend", "brk",
    "cpuid", "serialize", "mfence", "lfence", "syscall", "sysret", "sysenter", "sysexit", "iret",
    "iretq", "wrmsr", "invlpg", "wbinvd", "lgdt", "lidt", "ldmxcsr", "xsetbv", "hlt",
];

pub(super) fn kind(disassembly: &str) -> Kind {
    let text = disassembly.to_ascii_lowercase();
    // Onikiri prints `r1 = ld(r2)`.
    let text = text.split_once(" = ").filter(|(_, it)| it.ends_with(')')).map_or(&*text, |it| it.1);
    // gem5 prints an x86 micro-op as `MACRO_OP : micro-op operands`.
    match text.split_once(" : ") {
        Some((parent, micro_op)) if !parent.contains(' ') => of_x86_micro_op(parent, micro_op),
        _ => of_instruction(text),
    }
}

/// As [`kind`], but a branch within microcode is a branch too. It ends no basic block.
pub(super) fn role(disassembly: &str) -> Kind {
    if disassembly.contains(" : br ") { Kind::Branch } else { kind(disassembly) }
}

fn of_x86_micro_op(parent: &str, micro_op: &str) -> Kind {
    let name = micro_op.split(' ').next().unwrap_or_default();
    let starts = |prefix| name.starts_with(prefix);
    let family = parent.split('_').next().unwrap_or_default();
    if BARRIERS.contains(&family) || BARRIERS.contains(&name) || parent.starts_with("mov_c_") {
        Kind::System
    } else if starts("wrip") {
        // Of a control transfer's micro-ops, this one writes the instruction pointer.
        match family {
            "ret" => Kind::Return,
            "jmp" | "call" if parent.ends_with("_i") => Kind::Jump,
            "jmp" | "call" => Kind::Indirect,
            other if other.starts_with('j') || other.starts_with("loop") => Kind::Branch,
            _ => Kind::Unknown,
        }
    } else if starts("ld") {
        Kind::Load
    } else if starts("st") {
        Kind::Store
    } else if starts("mul1") || starts("mule") {
        Kind::Multiply
    } else if starts("div") && name != "divfp" {
        Kind::Divide
    } else if ["add", "sub", "mul", "div", "sqrt"].iter().any(|op| {
        name.strip_suffix("fp") == Some(op)
            || name.strip_prefix('m').and_then(|it| it.strip_suffix('f')) == Some(op)
    }) {
        Kind::Float
    } else {
        Kind::Unknown
    }
}

fn of_instruction(text: &str) -> Kind {
    let text = text.strip_prefix("c_").or(text.strip_prefix("c.")).unwrap_or(text);
    let (mnemonic, operands) = text.split_once([' ', '(']).unwrap_or((text, ""));
    let (name, suffix) = mnemonic.split_once(['.', '_', ':']).unwrap_or((mnemonic, ""));
    let operands: Vec<_> = operands.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    let through_link = operands.iter().any(|operand| matches!(*operand, "ra" | "x1" | "lr"));
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    match name {
        // Arm's `sb` is a barrier, and RISC-V's a store.
        "sb" if mnemonic != text => Kind::Store,
        // gem5 prints the fences of x86's locked instructions as `ADD_LOCKED_M_R.mfence`.
        _ if BARRIERS.contains(&name) || starts(&["csr"]) || text.ends_with(".mfence") => {
            Kind::System
        }
        "ret" | "retq" => Kind::Return,
        "jr" | "bx" if through_link => Kind::Return,
        "jalr" if through_link && matches!(operands[0], "zero" | "x0") => Kind::Return,
        "jr" | "jalr" | "br" | "blr" | "bx" | "blx" => Kind::Indirect,
        "jmp" | "jmpq" | "call" | "callq" if text.contains(['*', '[']) => Kind::Indirect,
        "b" if CONDITIONS.contains(&suffix) => Kind::Branch,
        "j" | "jal" | "b" | "bl" | "jmp" | "jmpq" | "call" | "callq" | "tail" => Kind::Jump,
        "cbz" | "cbnz" | "tbz" | "tbnz" => Kind::Branch,
        _ if name.strip_prefix('b').is_some_and(|rest| CONDITIONS.contains(&rest)) => Kind::Branch,
        _ if starts(&["j"]) && name.len() <= 5 => Kind::Branch,
        "lb" | "lbu" | "lh" | "lhu" | "lw" | "lwu" | "lwsp" | "lr" => Kind::Load,
        "flh" | "flw" | "fld" | "flwsp" | "fldsp" => Kind::Load,
        "sh" | "sw" | "sd" | "swsp" | "sdsp" | "sc" => Kind::Store,
        "fsh" | "fsw" | "fsd" | "fswsp" | "fsdsp" => Kind::Store,
        // x86 sets flags with these.
        "stc" | "std" | "sti" => Kind::Unknown,
        _ if starts(&["ld", "amo", "cas", "swp", "vle", "vlse"]) => Kind::Load,
        _ if starts(&["st", "vse", "vsse"]) && !starts(&["vsext"]) => Kind::Store,
        "mulss" | "mulsd" | "mulps" | "mulpd" | "divss" | "divsd" | "divps" | "divpd" => {
            Kind::Float
        }
        "madd" | "msub" | "smaddl" | "umaddl" | "mla" => Kind::Multiply,
        _ if starts(&["mul", "imul", "smul", "umul"]) => Kind::Multiply,
        _ if starts(&["div", "rem", "idiv", "sdiv", "udiv"]) => Kind::Divide,
        _ if starts(&["fadd", "fsub", "fmul", "fdiv", "fsqrt", "fmadd", "fmsub", "fnm"]) => {
            Kind::Float
        }
        _ => Kind::Unknown,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mnemonics_of_three_instruction_sets_are_recognised() {
        let cases: [(Kind, &[&str]); 11] = [
            (
                Kind::Branch,
                &["c_bnez a5, -8", "bgeu a5, t3, 6", "b.ne 0x40", "JNZ_I : wrip t1, t2"],
            ),
            (Kind::Jump, &["jal ra, 44", "c.j 8", "bl 0x400", "CALL_NEAR_I : wrip t7, t1"]),
            (Kind::Indirect, &["jalr ra, 0(a5)", "c_jr a5", "br x1", "JMP_R : wripi rax, 0"]),
            (Kind::Return, &["c_jr ra", "jalr zero, 0(ra)", "ret", "RET_NEAR : wripi t1, 0"]),
            (
                Kind::Load,
                &["c_ldsp ra, 8(sp)", "ldr x0, [x1]", "r1 = ld(r2)", "POP_R : ldis t1, SS:[rsp]"],
            ),
            (
                Kind::Store,
                &["sb a0, 0(a1)", "sd(r1, r2)", "stp x0, x1, [sp]", "MOV_M_R : st rax, DS:[rbx]"],
            ),
            (Kind::Multiply, &["mulw a0, a1, a2", "madd x0, x1, x2, x3", "IMUL_R_R : mul1s rax"]),
            (Kind::Divide, &["remu a0, a1, a2", "udiv w0, w1, w2", "DIV_R : div1 rdx, rcx"]),
            (
                Kind::Float,
                &["fdiv_d fa0, fa0, fa1", "fmul d0, d1, d2", "DIVSD_XMM_XMM : mdivf xmm0"],
            ),
            (Kind::System, &["fence.i", "sfence_vma a0", "isb", "sb", "CPUID", "WRMSR : wrval t1"]),
            (Kind::Unknown, &["", "bic x0, x1, x2", "JNZ_I : rdip t1", "DIV_R : br 0x3", "std"]),
        ];
        for (expected, texts) in cases {
            for text in texts {
                assert_eq!(kind(text), expected, "{text}");
            }
        }
    }
}
