// The driver calls that catchwise makes. Names, numbers and layouts are those of cuda.h.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <set>
#include <vector>

#include "shim.h"

using namespace shim;

namespace {

enum Result { SUCCESS, INVALID_VALUE, OUT_OF_MEMORY, NO_DEVICE = 100, INVALID_IMAGE = 200, NOT_FOUND = 500 };

struct Function {
  const Kernel* kernel;
  unsigned max_shared_bytes = 48 * 1024;
};

struct Event {
  Stream* stream = nullptr;
  uint64_t position = 0;
};

struct LaunchAttribute {
  unsigned id;
  alignas(8) unsigned value[16];
};

struct LaunchConfig {
  uint3 grid, block;
  unsigned shared_bytes;
  Stream* stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

char primary_context;
std::set<Stream*> streams;
std::map<const char*, size_t> pinned;
thread_local void* current_context;
thread_local uint64_t allocation_count, synchronisation_count, launch_count;

long architecture() { return setting("SHIM_ARCHITECTURE", 90); }
size_t total_bytes() { return setting("SHIM_MEMORY_MIB", 16384) << 20; }
unsigned shared_limit() { return architecture() >= 90 ? MAX_SHARED_BYTES : 99 * 1024; }

void require(bool holds, const char* rule) {
  if (!holds) fault(rule);
}

Stream& checked(Stream* stream) {
  require_context();
  require(streams.count(stream), "work must go to a stream that was created and still exists");
  return *stream;
}

void finish(Stream& stream) {
  synchronisation_count++;
  stream.run_until(stream.end());
}

bool is_pinned(const void* pointer, size_t bytes) {
  auto start = static_cast<const char*>(pointer);
  auto after = pinned.upper_bound(start);
  return after != pinned.begin() && start + bytes <= std::prev(after)->first + std::prev(after)->second;
}

}  // namespace

std::recursive_mutex shim::big_lock;

void shim::fault(const std::string& what) {
  fprintf(stderr, "host shim: %s%s\n", what.c_str(), running_place().c_str());
  abort();
}

long shim::setting(const char* variable, long otherwise) { return getenv(variable) ? atol(getenv(variable)) : otherwise; }

void shim::require_context() { require(current_context, "this thread has no current context"); }

void Stream::run_until(uint64_t position) {
  for (; done < position; done++, pending.pop_front()) pending.front()();
}

#define LOCK std::lock_guard lock(big_lock)

extern "C" {

// For tests: what the calling thread has done so far.
uint64_t shim_allocations() { return allocation_count; }
uint64_t shim_synchronisations() { return synchronisation_count; }
uint64_t shim_launches() { return launch_count; }

Result cuInit(unsigned) { return setting("SHIM_DEVICES", 1) ? SUCCESS : NO_DEVICE; }
Result cuDriverGetVersion(int* version) { return *version = setting("SHIM_DRIVER", 13000), SUCCESS; }
Result cuDeviceGet(int* device, int) { return *device = 0, SUCCESS; }
Result cuDeviceGetName(char* name, int room, int) { return snprintf(name, room, "host shim (not a GPU)"), SUCCESS; }
Result cuDevicePrimaryCtxRetain(void** context, int) { return *context = &primary_context, SUCCESS; }
Result cuDevicePrimaryCtxRelease_v2(int) { return SUCCESS; }
Result cuCtxGetCurrent(void** context) { return *context = current_context, SUCCESS; }
Result cuCtxSetCurrent(void* context) { return current_context = context, SUCCESS; }

Result cuGetErrorString(Result error, const char** text) {
  *text = error == OUT_OF_MEMORY ? "out of memory" : error == NO_DEVICE ? "no CUDA-capable device is detected" : "invalid";
  return SUCCESS;
}

Result cuDeviceGetAttribute(int* value, int attribute, int) {
  switch (attribute) {
    case 75: return *value = architecture() / 10, SUCCESS;   // COMPUTE_CAPABILITY_MAJOR
    case 76: return *value = architecture() % 10, SUCCESS;   // COMPUTE_CAPABILITY_MINOR
    case 97: return *value = shared_limit(), SUCCESS;        // MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
    case 115: return *value = 0, SUCCESS;                    // MEMORY_POOLS_SUPPORTED
    case 120: return *value = architecture() >= 90, SUCCESS; // CLUSTER_LAUNCH
    default: fault("unknown device attribute " + std::to_string(attribute));
  }
}

Result cuMemGetInfo_v2(size_t* free, size_t* total) {
  LOCK;
  require_context();
  *total = total_bytes();
  *free = *total - bytes_in_use();
  return SUCCESS;
}

Result cuMemAlloc_v2(void** start, size_t bytes) {
  LOCK;
  require_context();
  allocation_count++;
  if (!bytes) return INVALID_VALUE;
  if (bytes > total_bytes() - bytes_in_use()) return OUT_OF_MEMORY;
  return *start = allocate(bytes), SUCCESS;
}

// Pending work is left pending: if it uses this memory, it will fault.
Result cuMemFree_v2(void* start) {
  LOCK;
  require_context();
  synchronisation_count++;
  return release(start), SUCCESS;
}

Result cuMemHostAlloc(char** start, size_t bytes, unsigned) {
  LOCK;
  require_context();
  allocation_count++;
  *start = new char[bytes];
  pinned[*start] = bytes;
  return SUCCESS;
}

Result cuMemFreeHost(char* start) {
  LOCK;
  require(pinned.erase(start), "freeing what is not pinned");
  delete[] start;
  return SUCCESS;
}

Result cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
  LOCK;
  bool was_pinned = is_pinned(from, bytes);
  checked(stream).pending.push_back([=] {
    require(!was_pinned || is_pinned(from, bytes), "pinned memory was freed before its copy ran");
    check_write(to, bytes);
    memcpy(to, from, bytes);
  });
  // A real driver may wait for the stream before it copies pageable memory.
  if (!was_pinned) finish(*stream);
  return SUCCESS;
}

Result cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
  LOCK;
  checked(stream).pending.push_back([=] {
    check_read(from, bytes);
    memcpy(to, from, bytes);
  });
  return SUCCESS;
}

Result cuMemsetD8Async(void* to, unsigned char byte, size_t bytes, Stream* stream) {
  LOCK;
  checked(stream).pending.push_back([=] {
    check_write(to, bytes);
    memset(to, byte, bytes);
  });
  return SUCCESS;
}

Result cuStreamCreate(Stream** stream, unsigned) {
  LOCK;
  require_context();
  streams.insert(*stream = new Stream);
  return SUCCESS;
}

Result cuStreamSynchronize(Stream* stream) {
  LOCK;
  return finish(checked(stream)), SUCCESS;
}

// The stream itself is kept, since an event may still name it.
Result cuStreamDestroy_v2(Stream* stream) {
  LOCK;
  finish(checked(stream));
  streams.erase(stream);
  return SUCCESS;
}

Result cuEventCreate(Event** event, unsigned) { return *event = new Event, SUCCESS; }
Result cuEventDestroy_v2(Event* event) { return delete event, SUCCESS; }

Result cuEventRecord(Event* event, Stream* stream) {
  LOCK;
  return *event = {stream, checked(stream).end()}, SUCCESS;
}

Result cuEventSynchronize(Event* event) {
  LOCK;
  if (event->stream && event->stream->done < event->position) {
    synchronisation_count++;
    event->stream->run_until(event->position);
  }
  return SUCCESS;
}

// The shim's "cubin" is the path of a shared library.
Result cuModuleLoadData(void** module, const char* image) {
  require_context();
  if (!(*module = dlopen(image, RTLD_NOW))) fault(dlerror());
  return SUCCESS;
}

Result cuModuleUnload(void*) { return SUCCESS; }

Result cuModuleGetFunction(Function** function, void* module, const char* name) {
  auto kernel = static_cast<const Kernel*>(dlsym(module, ("shim_kernel_" + std::string(name)).c_str()));
  return kernel ? (*function = new Function{kernel}, SUCCESS) : NOT_FOUND;
}

Result cuFuncSetAttribute(Function* function, int attribute, int value) {
  require(attribute == 8, "only MAX_DYNAMIC_SHARED_SIZE_BYTES is modelled");
  if (unsigned(value) > shared_limit()) return INVALID_VALUE;
  return function->max_shared_bytes = value, SUCCESS;
}

Result cuLaunchKernelEx(const LaunchConfig* config, const Function* function, void** arguments, void** extra) {
  LOCK;
  const Kernel* kernel = function->kernel;
  auto [grid, block] = std::pair(config->grid, config->block);
  auto must = [&](bool holds, const char* rule) {
    if (!holds) fault(std::string("launch of ") + kernel->name + ": " + rule);
  };
  Launch launch = {kernel, grid, block, 1, config->shared_bytes, {}};
  for (unsigned n = 0; n < config->attribute_count; n++) {
    const LaunchAttribute& attribute = config->attributes[n];
    must(attribute.id == 4 && attribute.value[1] == 1 && attribute.value[2] == 1, "only clusters along x are modelled");
    must(architecture() >= 90, "clusters need compute capability 9.0");
    launch.cluster = attribute.value[0];
  }
  must(launch.cluster && launch.cluster <= 8 && grid.x % launch.cluster == 0, "invalid cluster size");
  must(grid.x && grid.y && grid.z && grid.x <= INT32_MAX && grid.y <= 65535 && grid.z <= 65535, "invalid grid");
  must(block.x && block.x <= 1024 && block.x <= kernel->max_threads, "too many threads");
  must(block.y == 1 && block.z == 1 && block.x % 32 == 0, "only whole warps along x are modelled");
  must(launch.shared_bytes <= function->max_shared_bytes, "too much shared memory");
  must(!extra && kernel->parameter_count <= std::size(launch.slots), "only a list of 16 arguments is modelled");
  for (unsigned n = 0; n < kernel->parameter_count; n++) {
    memcpy(launch.slots + n, arguments[n], kernel->parameters[n].bytes);
    auto pointer = static_cast<void* const*>(arguments[n]);
    must(!kernel->parameters[n].is_pointer || !*pointer || is_device_pointer(*pointer), "an argument is no device pointer");
  }
  launch_count++;
  checked(config->stream).pending.push_back([=] { run(launch); });
  return SUCCESS;
}
}
