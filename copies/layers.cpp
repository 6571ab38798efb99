#include "copies/layers.h"

#include <fcntl.h>

#include <algorithm>
#include <bit>
#include <unordered_set>

#include "system/copy_sandbox.h"
#include "system/direct_call.h"

namespace oomfuzz::copies {
namespace {

using system::direct;
using system::entries_of;
using system::target_of;

using system::cuts;

constexpr std::string_view removed = " (deleted)";
constexpr int most_links = 40;

bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

std::string cut_of(std::string_view path) {
  const std::size_t name = path.rfind('/') + 1;
  return std::string(path).insert(name, std::string(cuts) + '/');
}

}  // namespace

Layers::Layers(std::string_view settings) : settings_(settings) {
  for (std::size_t end = 0; (end = settings.find('\n')) != std::string::npos;
       settings.remove_prefix(end + 1)) {
    (settings[0] == system::layer_letter ? roots_ : real_folders_)
        .emplace_back(settings.substr(1, end - 1));
  }
  for (const std::string& folder : real_folders_) {
    if (Place{std::string(Place{roots_.back()}.folder())}.folder() == folder) scratch_ = folder;
  }
}

std::string Layers::in(std::size_t layer, std::string_view path) const {
  return roots_[layer] + std::string(path.empty() ? "/" : path);
}

std::size_t Layers::layer_of(std::string_view file) const {
  std::size_t layer = top();
  while (layer > 0 && !is_within(file, roots_[layer])) --layer;
  return layer;
}

bool Layers::is_cut(std::size_t layer, std::string_view path) const {
  return layer > 0 && direct(SYS_faccessat, AT_FDCWD, cut_of(in(layer, path)), F_OK) == 0;
}

long Layers::cut(const Place& place) const {
  const std::string mark = cut_of(on_top(place.path));
  direct(SYS_mkdirat, AT_FDCWD, mark.substr(0, mark.rfind('/')), S_IRWXU);
  const long result = direct(SYS_mknodat, AT_FDCWD, mark, S_IFREG | S_IRUSR, 0);
  return result == -EEXIST ? 0 : result;
}

bool Layers::is_real(std::string_view path) const {
  const bool is_device = is_within(path, "/dev") && !is_within(path, "/dev/shm");
  // The C library opens its named semaphores where nothing can see it.
  return is_device || path.starts_with("/dev/shm/sem.") || is_within(path, "/proc") ||
         is_within(path, "/sys") ||
         std::ranges::any_of(real_folders_, [&](auto& each) { return is_within(path, each); });
}

std::string Layers::shown(std::string_view file) const {
  const std::size_t layer = layer_of(file);
  const std::string_view path = file.substr(roots_[layer].size());
  return std::string(path.empty() && layer > 0 ? "/" : path);
}

std::string Layers::highest(const Place& place) const {
  return in(std::bit_width(place.layers) - 1, place.path);
}

std::string Layers::to_read(const Place& place) const {
  return in(std::countr_zero(place.layers), place.path);
}

Place Layers::child(const Place& folder, std::string_view name) const {
  Place place{.path = folder.path + '/' + std::string(name),
              .parent_layers = folder.layers,
              .error = -ENOENT,
              .is_plain = folder.is_plain};
  for (std::size_t layer = top() + 1; layer-- > 0;) {
    if ((folder.layers >> layer & 1) == 0) continue;
    struct stat status {};
    const long result =
        direct(SYS_newfstatat, AT_FDCWD, in(layer, place.path), &status, AT_SYMLINK_NOFOLLOW);
    if (result == 0 && (!place.exists() || S_ISDIR(status.st_mode))) {
      place.layers |= 1U << layer;
      place.type = status.st_mode & S_IFMT;
    }
    if (result != 0 && result != -ENOENT) place.error = result;
    if (result == 0 && !S_ISDIR(status.st_mode)) break;
    if (is_cut(layer, place.path)) {
      place.is_plain = false;
      break;
    }
  }
  if (place.exists()) place.error = 0;
  place.is_plain &= !place.exists() || (place.layers & 1) != 0;
  place.is_real = is_real(place.path);
  return place;
}

bool Layers::exists_below(const Place& place) const {
  const Place folder{std::string(place.folder()), place.parent_layers & ~(1U << top())};
  return child(folder, place.path.substr(folder.path.size() + 1)).exists();
}

Place Layers::walk(std::string rest, bool follows) const {
  const Place root{.layers = (2U << top()) - 1, .type = S_IFDIR};
  std::vector<Place> way{root};
  bool is_plain = true;
  const auto ending = [&](Place place, long error) {
    if (error != 0) place = {.path = place.path, .error = error, .is_real = place.is_real};
    place.is_plain &= is_plain;
    return place;
  };
  for (int links = 0; !rest.empty();) {
    const std::size_t end = std::min(rest.find('/'), rest.size());
    const std::string name = rest.substr(0, end);
    const bool has_slash = end < rest.size();
    rest.erase(0, end + 1);
    const bool is_last = rest.find_first_not_of('/') == std::string::npos;
    if (name == ".." && way.size() > 1) way.pop_back();
    if (name.empty() || name == "." || name == "..") continue;
    Place place = child(way.back(), name);
    is_plain &= place.is_plain;
    if (!place.exists()) return ending(place, is_last ? 0 : place.error);
    if (S_ISLNK(place.type) && (follows || has_slash)) {
      if (++links > most_links) return ending(place, -ELOOP);
      const std::string target = target_of(to_read(place));
      if (is_within(place.path, "/proc")) {
        // Such a link can lead to something that has no name, or no longer has one.
        const bool is_kind = !target.starts_with('/') && target.find(":[") != std::string::npos;
        if (target.ends_with(removed) || is_kind) return ending(place, 0);
        for (std::size_t layer = layer_of(target) + 1; layer <= top(); ++layer) {
          if (is_cut(layer, shown(target))) return ending({.path = shown(target)}, -ENOENT);
        }
      }
      if (target.starts_with('/')) way = {root};
      is_plain &= layer_of(target) == 0;
      rest.insert(0, shown(target) + (has_slash ? "/" : ""));
    } else if (has_slash && !place.is_folder()) {
      return ending(place, -ENOTDIR);
    } else {
      way.push_back(std::move(place));
    }
  }
  return ending(way.back(), 0);
}

Place Layers::find(int at, const char* name, bool follows) const {
  if (name == nullptr || name[0] == '\0') return {.error = -ENOENT, .is_real = true};
  std::string whole = name;
  if (name[0] != '/') {
    const std::string folder =
        target_of(at == AT_FDCWD ? "/proc/self/cwd" : "/proc/self/fd/" + std::to_string(at));
    if (!folder.starts_with('/')) return {.error = -EBADF, .is_real = true};
    whole.insert(0, folder + '/');
  }
  Place place = walk(shown(whole), follows);
  place.is_plain &= layer_of(whole) == 0;
  return place;
}

Place Layers::find_open(int fd) const { return walk("/proc/self/fd/" + std::to_string(fd), true); }

bool Layers::has_scratch(const Place& folder) const {
  return !scratch_.empty() && Place{scratch_}.folder() == folder.path;
}

std::vector<Entry> Layers::list(const Place& folder) const {
  std::vector<Entry> entries;
  std::unordered_set<std::string> hidden{std::string(cuts)};
  if (has_scratch(folder)) hidden.insert(scratch_.substr(folder.path.size() + 1));
  for (std::size_t layer = top() + 1; layer-- > 0;) {
    if ((folder.layers >> layer & 1) == 0) continue;
    const std::string own = in(layer, folder.path);
    for (Entry& entry : entries_of(own)) {
      if (hidden.insert(entry.name).second) entries.push_back(std::move(entry));
    }
    if (layer == 0) break;
    for (Entry& entry : entries_of(own + '/' + std::string(cuts)))
      hidden.insert(std::move(entry.name));
  }
  return entries;
}

}  // namespace oomfuzz::copies
