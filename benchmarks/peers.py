"""peers.py PEER REFERENCE CURRENT THREADS SPACING [SETTING]: times one peer, in a process of its own, and prints JSON.

Each peer imports its library only when it runs, so that its memory is its own, and starts its clock after that.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import laspy
import numpy as np
from scenes import Array, read_ply, write_laz

BUILD = Path(__file__).resolve().parent.parent / "build"
# In spacings. The radius takes in about the 20 points that our fits do, and the depth just holds the change.
M3C2_RADIUS = 2.5
M3C2_DEPTH = 2.5
GATE = 10
# Beyond this, survey coordinates are shifted towards the origin, as the peers need.
FAR = 1000


class Peers:
    """A method with a voxel size takes it in spacings, and 0 for all points."""

    def __init__(self, reference: Path, current: Path, threads: int, spacing: float) -> None:
        self.files, self.threads, self.spacing = (reference, current), threads, spacing
        self.restart()
        self.scans = [
            np.ascontiguousarray(laspy.read(file).xyz) if file.suffix == ".laz" else read_ply(file)
            for file in self.files
        ]
        self.step = 1e-5
        if reference.suffix == ".laz":
            with laspy.open(reference) as opened:
                self.step, origin = opened.header.scales[0], opened.header.mins
            if np.abs(origin).max() > FAR:
                self.scans = [scan - origin for scan in self.scans]
        self.found: dict[str, Any] = {}

    def restart(self) -> None:
        self.start = time.perf_counter()

    def small_gicp_normals(self) -> None:
        import small_gicp

        cloud = small_gicp.PointCloud(self.scans[0])
        self.restart()
        tree = small_gicp.KdTree(cloud, num_threads=self.threads)
        small_gicp.estimate_normals(cloud, tree, 20, self.threads)

    def open3d_normals(self) -> None:
        import open3d

        cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(self.scans[0]))
        self.restart()
        cloud.estimate_normals(open3d.geometry.KDTreeSearchParamKNN(20))

    def small_gicp_icp(self, voxel: float = 0) -> None:
        import small_gicp

        settings = {
            "max_correspondence_distance": GATE * self.spacing,
            "num_threads": self.threads,
            "max_iterations": 60,
            "translation_epsilon": 0.01 * self.spacing,
        }
        self.restart()
        if voxel > 0:
            result = small_gicp.align(*self.scans, downsampling_resolution=voxel * self.spacing, **settings)
        else:
            target, source = map(small_gicp.PointCloud, self.scans)
            tree = small_gicp.KdTree(target, num_threads=self.threads)
            small_gicp.estimate_normals(target, tree, 20, self.threads)
            result = small_gicp.align(target, source, tree, registration_type="PLANE_ICP", **settings)
        self.found["pose"] = result.T_target_source.ravel().tolist()

    def open3d_icp(self, voxel: float = 0) -> None:
        import open3d

        target, source = (open3d.geometry.PointCloud(open3d.utility.Vector3dVector(scan)) for scan in self.scans)
        self.restart()
        if voxel > 0:
            target, source = (cloud.voxel_down_sample(voxel * self.spacing) for cloud in (target, source))
        target.estimate_normals(open3d.geometry.KDTreeSearchParamKNN(20))
        methods = open3d.pipelines.registration
        result = methods.registration_icp(
            source,
            target,
            GATE * self.spacing,
            np.eye(4),
            methods.TransformationEstimationPointToPlane(),
            methods.ICPConvergenceCriteria(1e-4, 1e-3 * self.spacing, 60),
        )
        self.found["pose"] = result.transformation.ravel().tolist()

    def py4dgeo(self) -> Any:
        import py4dgeo

        py4dgeo.set_num_threads(self.threads)
        py4dgeo.set_py4dgeo_logfile(str(self.files[0].with_name("py4dgeo.log")))
        return py4dgeo

    def py4dgeo_stable_areas(self) -> None:
        py4dgeo = self.py4dgeo()
        self.restart()
        epochs = [py4dgeo.Epoch(scan) for scan in self.scans]
        for epoch in epochs:
            epoch.calculate_normals(radius=M3C2_RADIUS * self.spacing)
        found = py4dgeo.icp_with_stable_areas(
            *epochs, GATE * self.spacing, 0.3 * self.spacing, 10 * self.spacing, 10 * self.spacing
        )
        self.found["pose"] = found.affine_transformation.ravel().tolist()

    def m3c2(self, py4dgeo: Any, pose: Array, spacings_deep: float = M3C2_DEPTH) -> tuple[Array, Array]:
        radius, depth = M3C2_RADIUS * self.spacing, spacings_deep * self.spacing
        self.scans[1] = self.scans[1] @ pose[:3, :3].T + pose[:3, 3]
        epochs = tuple(py4dgeo.Epoch(scan) for scan in self.scans)
        cores = self.scans[0] + 1e-9  # It miscounts a core point that is itself a point of the scan.
        method = py4dgeo.M3C2(
            epochs=epochs, corepoints=cores, normal_radii=[radius], cyl_radius=radius, max_distance=depth
        )
        distances, uncertainties = method.run()
        return distances, uncertainties["lodetection"]

    def py4dgeo_m3c2(self) -> None:
        """Of the scans as they lie."""
        py4dgeo = self.py4dgeo()
        self.restart()
        distances, _ = self.m3c2(py4dgeo, np.eye(4))
        self.found["distances"] = distances[:: len(distances) // 1000].tolist()

    def chain(self, registration: str, voxel: float, depth: float = M3C2_DEPTH) -> None:
        """A registration and then M3C2. From LAZ, it is timed with its reading and writing."""
        reading = time.perf_counter() - self.start if self.files[0].suffix == ".laz" else 0
        py4dgeo = self.py4dgeo()
        getattr(self, registration)(voxel)
        distances, lod = self.m3c2(py4dgeo, np.reshape(self.found["pose"], (4, 4)), depth)
        self.start -= reading
        if reading:
            write_laz(self.files[0].with_name("peer.laz"), self.scans[0], self.step, distance=distances, lod95=lod)

    def small_gicp_chain(self, voxel: float) -> None:
        self.chain("small_gicp_icp", voxel)

    def open3d_chain(self, voxel: float, depth: float = M3C2_DEPTH) -> None:
        self.chain("open3d_icp", voxel, depth)

    def scikit_learn(self) -> None:
        from sklearn.neural_network import MLPClassifier

        layers = json.loads((BUILD / "share/stillpoint/config/models/network.json").read_text())["classifier"]["layers"]
        weights = [np.array(layer["weights"], np.float32).T for layer in layers]
        network = MLPClassifier([matrix.shape[1] for matrix in weights[:-1]])
        features = np.random.default_rng(0).normal(size=(len(self.scans[0]), len(weights[0]))).astype(np.float32)
        network.partial_fit(features[:3], [0, 1, 2], classes=[0, 1, 2])
        network.coefs_, network.intercepts_ = weights, [np.array(layer["biases"], np.float32) for layer in layers]
        self.restart()
        for block in np.array_split(features, len(features) // 4096 + 1):  # Faster than all at once
            network.predict_proba(block)


def main(peer: str, reference: str, current: str, threads: str, spacing: str, *settings: str) -> None:
    peers = Peers(Path(reference), Path(current), int(threads), float(spacing))
    getattr(peers, peer)(*map(float, settings))
    print(json.dumps({"seconds": time.perf_counter() - peers.start} | peers.found))


if __name__ == "__main__":
    main(*sys.argv[1:])
