#include "window.hpp"

#include <pcl/visualization/pcl_visualizer.h>
#include <vtkCamera.h>
#include <vtkPNGWriter.h>
#include <vtkRenderWindow.h>
#include <vtkRenderWindowInteractor.h>
#include <vtkRendererCollection.h>
#include <vtkTextRenderer.h>
#include <vtkUnsignedCharArray.h>
#include <vtkWindowToImageFilter.h>

#include "overlay.hpp"
#include "stillpoint/io/write.hpp"

namespace stillpoint::viewer {

/// PCL's own keys change colour handlers and representations that our actors do not have, so none of them is kept.
class Window::Controls : public pcl::visualization::PCLVisualizerInteractorStyle {
 public:
  Controls() { InitializeObjectBase(); }

  Listener listener;
  std::vector<vtkRenderer*> viewports;

  void before_drawing() { listener.before_drawing(); }

 private:
  [[nodiscard]] Eigen::Vector2i pointer() const { return Eigen::Vector2i(Interactor->GetEventPosition()); }

  void OnChar() override {}
  void OnKeyDown() override {
    const char letter = Interactor->GetKeyCode();
    const char* name = Interactor->GetKeySym();
    if (letter > ' ' || name != nullptr) listener.on_key(letter > ' ' ? std::string(1, letter) : name);
  }

  void OnLeftButtonDown() override {
    pressed_at_ = pointer();
    PCLVisualizerInteractorStyle::OnLeftButtonDown();
  }
  void OnLeftButtonUp() override {
    PCLVisualizerInteractorStyle::OnLeftButtonUp();
    if ((pointer() - pressed_at_).squaredNorm() > 9) return;
    const auto poked = std::ranges::find(viewports, Interactor->FindPokedRenderer(pointer().x(), pointer().y()));
    if (poked != viewports.end()) listener.on_click(poked - viewports.begin(), pointer().x(), pointer().y());
  }
  void OnMouseMove() override {
    if (State != VTKIS_NONE) begin_motion();
    PCLVisualizerInteractorStyle::OnMouseMove();
  }
  void OnConfigure() override { begin_motion(), wait_for_rest(); }
  void StartDolly() override { begin_motion(), PCLVisualizerInteractorStyle::StartDolly(); }
  void StopState() override { PCLVisualizerInteractorStyle::StopState(), wait_for_rest(); }

  // A wheel sends many events in a row, and the detail is worth finding only after the last.
  void begin_motion() {
    moving_ = true;
    listener.on_camera(true);
  }
  void wait_for_rest() {
    if (!moving_) return;
    if (rest_timer_ != 0) Interactor->DestroyTimer(rest_timer_);
    rest_timer_ = Interactor->CreateOneShotTimer(200);
    if (!watches_timers_) Interactor->AddObserver(vtkCommand::TimerEvent, this, &Controls::on_timer);
    watches_timers_ = true;
  }
  void on_timer(vtkObject* /*caller*/, unsigned long /*event*/, void* timer) {
    if (*static_cast<int*>(timer) != rest_timer_ || State != VTKIS_NONE) return;
    rest_timer_ = 0;
    moving_ = false;
    listener.on_camera(false);
  }
  void OnTimer() override {}  // PCL's draws everything anew every five seconds.

  Eigen::Vector2i pressed_at_ = Eigen::Vector2i::Zero();
  bool moving_ = false;
  bool watches_timers_ = false;
  int rest_timer_ = 0;
};

Window::Window(std::size_t viewports, int width, int height, bool hidden) : controls_(new Controls) {
  vtkTextRenderer::GetInstance()->SetDefaultBackend(vtkTextRenderer::FreeType);  // Or $ in a name starts a formula.
  int no_arguments = 0;
  visualizer_ =
      std::make_unique<pcl::visualization::PCLVisualizer>(no_arguments, nullptr, "Stillpoint", controls_, false);
  controls_->Delete();  // The visualizer holds it now.
  controls_->UseTimersOff();
  controls_->AutoAdjustCameraClippingRangeOff();
  visualizer_->setShowFPS(false);
  visualizer_->setSize(width, height);
  const double share = 1 / static_cast<double>(viewports);
  for (std::size_t k = 0; k < viewports; ++k) {
    int number = 0;
    visualizer_->createViewPort(static_cast<double>(k) * share, 0, static_cast<double>(k + 1) * share, 1, number);
    visualizer_->setBackgroundColor(kBackground[0] / 255.0, kBackground[1] / 255.0, kBackground[2] / 255.0, number);
    viewports_.push_back(vtkRenderer::SafeDownCast(visualizer_->getRendererCollection()->GetItemAsObject(number)));
  }
  controls_->viewports = viewports_;
  visualizer_->getRenderWindow()->SetMultiSamples(0);
  visualizer_->getRenderWindow()->SetShowWindow(!hidden);
  if (!hidden) visualizer_->createInteractor();
}

Window::~Window() = default;

bool Window::is_hidden() const { return !visualizer_->getRenderWindow()->GetShowWindow(); }

void Window::listen(Listener listener) {
  controls_->listener = std::move(listener);
  visualizer_->getRenderWindow()->AddObserver(vtkCommand::StartEvent, controls_, &Controls::before_drawing);
}

void Window::set_title(const std::string& title) { visualizer_->setWindowName(title); }

void Window::draw() { visualizer_->getRenderWindow()->Render(); }

void Window::save_png(const std::filesystem::path& path) {
  // PCL's saveScreenshot does not tell when it fails.
  const vtkNew<vtkWindowToImageFilter> image;
  image->SetInput(visualizer_->getRenderWindow());
  image->ReadFrontBufferOff();
  const vtkNew<vtkPNGWriter> png;
  png->SetInputConnection(image->GetOutputPort());
  png->WriteToMemoryOn();
  png->Write();
  write_text(path, {reinterpret_cast<const char*>(png->GetResult()->GetPointer(0)),
                    static_cast<std::size_t>(png->GetResult()->GetNumberOfValues())});
}

void Window::run() { visualizer_->spin(); }

void Window::close() { visualizer_->close(); }

}  // namespace stillpoint::viewer
