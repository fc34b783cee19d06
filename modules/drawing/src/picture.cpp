#include "stillpoint/drawing/picture.hpp"

#include <stdexcept>

#include <openssl/evp.h>
#include <png.h>

namespace stillpoint {

std::string Picture::data_url() const {
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(width),
                  .height = static_cast<png_uint_32>(height),
                  .format = PNG_FORMAT_RGB_COLORMAP,
                  .flags = PNG_IMAGE_FLAG_FAST,
                  .colormap_entries = static_cast<png_uint_32>(palette.size())};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::vector<std::byte> png(size);
  if (png_image_write_to_memory(&image, png.data(), &size, 0, codes.data(), 0, palette.data()) == 0) {
    throw std::runtime_error(std::string("libpng could not write a picture: ") + image.message);
  }
  return "data:image/png;base64," + base64({png.data(), size});
}

std::string picture_type(std::string_view bytes) {
  if (bytes.starts_with("\x89PNG\r\n\x1a\n")) return "image/png";
  return bytes.starts_with("\xff\xd8\xff") ? "image/jpeg" : "";
}

std::string base64(std::span<const std::byte> bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');  // OpenSSL's final zero lands on the string's own.
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

}  // namespace stillpoint
