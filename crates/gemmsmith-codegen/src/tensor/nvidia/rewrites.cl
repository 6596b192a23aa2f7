// ---- What the host looks for in the PTX, before it builds a program for the second time.

// An instruction that is a comment until the program's target is rewritten.
#define SM_90A(instruction) "\n//@ " instruction "\n"

// Until this is removed, the assembler has nothing to spend time on. It also gives every rewrite a mark to find.
#define EXIT_UNTIL_REWRITTEN asm volatile("exit; //@@" SM_90A("// rewritten"))
