#pragma once

#include <mutex>
#include <string>

#include <cpl_http.h>
#include <ogrsf_frmts.h>

namespace stillpoint::io::parts {

/// While it lives, GDAL on this thread prints nothing and fetches nothing, such as a linked schema or CRS.
class QuietAndOffline {
 public:
  QuietAndOffline() {
    static std::once_flag once;
    std::call_once(once, [] {
      GDALAllRegister();
      OSRSetPROJEnableNetwork(FALSE);
    });
    CPLErrorReset();
    CPLHTTPPushFetchCallback(refuse, nullptr);
  }
  ~QuietAndOffline() { CPLHTTPPopFetchCallback(); }
  QuietAndOffline(const QuietAndOffline&) = delete;
  QuietAndOffline& operator=(const QuietAndOffline&) = delete;

 private:
  static CPLHTTPResult* refuse(const char* /*url*/, CSLConstList /*options*/, GDALProgressFunc /*progress*/,
                               void* /*progress_data*/, CPLHTTPFetchWriteFunc /*write*/, void* /*write_data*/,
                               void* /*user_data*/) {
    auto* result = static_cast<CPLHTTPResult*>(CPLCalloc(1, sizeof(CPLHTTPResult)));
    result->nStatus = 1;
    return result;
  }

  CPLErrorHandlerPusher quiet_{CPLQuietErrorHandler};
  CPLConfigOptionSetter no_remote_files_{"CPL_VSIL_CURL_ALLOWED_FILENAME", "none", false};
  CPLConfigOptionSetter no_linked_tables_{"OGR_SQLITE_STATIC_VIRTUAL_OGR", "NO", false};
};

inline std::string name_of(const OGRSpatialReference& crs) { return crs.GetName() ? crs.GetName() : "unnamed"; }

}  // namespace stillpoint::io::parts
