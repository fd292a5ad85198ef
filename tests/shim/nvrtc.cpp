// An "NVRTC" that compiles the same text for the host, into a shared library that is cached by content.
#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <regex>
#include <sstream>
#include <vector>

#include "shim.h"

namespace fs = std::filesystem;

namespace {

enum Result { SUCCESS, INVALID_OPTION = 5, COMPILATION = 6 };

int major_version() { return shim::setting("SHIM_NVRTC", 13); }

std::vector<int> architectures() {
  if (major_version() < 13) return {70, 75, 80, 86, 89, 90};
  return {75, 80, 86, 89, 90, 100, 120};
}

struct Program {
  std::string source, log, library;
};

// Appends a description of each kernel, which `cuModuleGetFunction` looks up.
std::string with_entry_points(const std::string& source) {
  static const std::regex kernel(R"(__global__\s+void\s+(?:__launch_bounds__\(([^)]*)\)\s+)?(\w+)\()");
  std::string text = source;
  for (std::sregex_iterator match(source.begin(), source.end(), kernel), end; match != end; ++match) {
    std::string bounds = (*match)[1], name = (*match)[2];
    text += "\nextern \"C\" const shim::Kernel shim_kernel_" + name + " = shim::Entry<" + name + ">::describe(\"" + name + "\"" +
            (bounds.empty() ? "" : ", " + bounds) + ");";
  }
  return text + "\n";
}

fs::path own_library() {
  Dl_info own;
  dladdr(shared, &own);
  return fs::canonical(own.dli_fname);
}

bool build(const fs::path& stem, const std::string& architecture, const fs::path& library) {
  // The paths are arguments of the script, so that none is read as shell syntax.
  const char* script = R"(
    exec >"$1.log" 2>&1
    g++ -c -x c++ "$1.cu" -o "$1.o" -include "$2/kernel.h" -D__CUDA_ARCH__="$3"0 -std=c++17 -fPIC -nostdinc \
      -fno-strict-aliasing -fno-gnu-unique -Wall -Wextra -Wdouble-promotion -Werror -Wno-unknown-pragmas -Wno-maybe-uninitialized $6 &&
    g++ -shared -Wl,-Bsymbolic "$1.o" "$4" -o "$1.so" && mv "$1.so" "$5")";
  const char* options = shim::checks_memory ? "-O1 -fsanitize=thread,alignment --param tsan-instrument-func-entry-exit=0" : "-O3";
  fs::path shim = own_library();
  const char* arguments[] = {"sh", "-c", script, "sh", stem.c_str(), SHIM_SOURCES, architecture.c_str(), shim.c_str(), library.c_str(), options, nullptr};
  pid_t child;
  int status;
  return !posix_spawnp(&child, "sh", nullptr, nullptr, const_cast<char**>(arguments), environ) &&
         waitpid(child, &status, 0) == child && status == 0;
}

Result give(const std::string& text, char* out) { return memcpy(out, text.c_str(), text.size() + 1), SUCCESS; }

}  // namespace

extern "C" {

Result nvrtcVersion(int* major, int* minor) { return *major = major_version(), *minor = 0, SUCCESS; }
Result nvrtcGetNumSupportedArchs(int* count) { return *count = architectures().size(), SUCCESS; }
Result nvrtcGetSupportedArchs(int* all) { return std::ranges::copy(architectures(), all), SUCCESS; }
Result nvrtcCreateProgram(Program** program, const char* source, const char*, int, const char**, const char**) {
  return *program = new Program{source, "", ""}, SUCCESS;
}
Result nvrtcDestroyProgram(Program** program) { return delete *program, SUCCESS; }
Result nvrtcGetProgramLogSize(Program* program, size_t* bytes) { return *bytes = program->log.size() + 1, SUCCESS; }
Result nvrtcGetProgramLog(Program* program, char* log) { return give(program->log, log); }
Result nvrtcGetCUBINSize(Program* program, size_t* bytes) { return *bytes = program->library.size() + 1, SUCCESS; }
Result nvrtcGetCUBIN(Program* program, char* image) { return give(program->library, image); }

Result nvrtcCompileProgram(Program* program, int option_count, const char* const* options) {
  const std::string flag = "--gpu-architecture=sm_";
  std::string architecture;
  for (int n = 0; n < option_count; n++)
    if (std::string(options[n]).starts_with(flag)) architecture = options[n] + flag.size();
  if (architecture.empty()) return INVALID_OPTION;

  fs::path cache = own_library().parent_path() / "kernels";
  program->library = cache / (std::to_string(std::hash<std::string>()(program->source)) + "-" + architecture + (shim::checks_memory ? ".so" : "-unchecked.so"));
  if (fs::exists(program->library)) return SUCCESS;

  fs::create_directories(cache);
  std::string stem = cache / ("building-" + std::to_string(gettid()));
  std::ofstream(stem + ".cu") << with_entry_points(program->source);
  bool built = build(stem, architecture, program->library);
  program->log = (std::ostringstream() << std::ifstream(stem + ".log").rdbuf()).str();
  for (const char* extension : {".cu", ".o", ".log"}) fs::remove(stem + extension);
  return built ? SUCCESS : COMPILATION;
}
}
