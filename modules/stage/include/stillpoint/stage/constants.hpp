#pragma once

#include <cstddef>

// The numbers on which the default method's decisions rest, in the order of docs/method.md. None is a length: they are
// counts, shares, deviations or multiples of the local spacing. benchmarks/constants.py varies each of them.
//
// What only sets the cost, such as the size of a block or a sample, stays beside its code. So do the sizes of the
// neighbourhoods, which data structures are built around, and whatever a user may set.

namespace stillpoint::method {

/// The cosine of 45 degrees. Normals that differ by more belong to different faces.
inline constexpr float kSameFace = 0.7F;
/// Nearer than this cosine to a right angle, noise decides which side of a surface one sees.
inline constexpr float kGrazing = 0.2F;
/// Fits and their smoothing overlap, so that it takes about this many points to make one independent value.
inline constexpr float kPointsPerValue = 40;
/// The error that does not average out may be this many times the noise of the points. Beyond that, it is movement.
inline constexpr double kMostCorrelated = 3;
/// The same for a misfit that is too smooth to be a sensor's.
inline constexpr double kSmoothMisfit = 0.3;

/// The deviation of one scan's scale from another's. Scanners are specified to 10 ppm each, and the air adds 1 ppm per
/// degree.
inline constexpr float kScaleError = 20e-6F;

// Thickness is the points' deviation from their plane, over their deviation along it. Twenty random points in a volume
// have about 0.7, a right-angled edge has 0.5, and rough rock 0.2 to 0.4.
namespace plants {

/// Up to this, points are a sheet. Under 2 % of the neighbourhoods in trees are as thin.
inline constexpr float kThin = 0.15F;
/// They are one too up to this multiple of the scan's noise, which chance all but never exceeds among twenty points.
inline constexpr float kNoiseFactor = 2.5F;
/// That noise is taken from vicinities this thin, as a surface is even if the noise is as large as the spacing.
inline constexpr float kThinVicinity = 0.22F;
/// A leaf of the tree is less round than a neighbourhood. Without this allowance, chance opens most of a clean scan.
inline constexpr float kLeafAllowance = 1.5F;
/// A far stray stretches a leaf until it is thin for its length. Evenly spread points stay within this of their mean.
inline constexpr float kMostDeviations = 2.5F;
/// A point lies on a plane within this many of its standard deviations.
inline constexpr float kBandSigmas = 3;
/// And always within this many local spacings, since a plane misses that much of ordinary relief.
inline constexpr float kLeastBand = 0.15F;
/// A face is fitted to less than that band, so that the foot of the plants does not draw the plane forward.
inline constexpr float kFitSigmas = 2.5F;
/// With fewer points, or more scatter per extent, random points in a volume show faces by chance.
inline constexpr float kLeastOnFace = 24;
inline constexpr float kThickestFace = 0.1F;
/// Strays that may lie behind a face, per point on it.
inline constexpr float kMostBehind = 0.1F;
/// The two sides of a plate scatter alike. The top of a layer of plants scatters more than the ground by this factor.
inline constexpr float kUnlikeScatter = 2;
/// Stones, pipes and steps are this thin among their nearest few points, where leaves and twigs have 0.35 to 0.5.
inline constexpr float kSmooth = 0.35F;
inline constexpr int kNearestFew = 8;
/// A layer of shrubs can be as thin. So what has ground showing all behind it must be smoother to count as an object.
inline constexpr float kSmoothBeforeGround = 0.25F;
/// From this, on average over a neighbourhood, its points fill a volume.
inline constexpr float kFilled = 0.42F;
/// Unless a vicinity, or one of twice its width, is thinner than this: then they are a rough or noisy layer.
inline constexpr float kLayer = 0.35F;
/// Where both are thicker than an edge, even smooth pieces fill a volume: they are leaves, scanned from close by.
inline constexpr float kVolume = 0.5F;
/// The most width per length of a rod. A wide vicinity takes in enough of a pipe that is six spacings across.
inline constexpr float kRod = 0.6F;
/// Chance and single leaves make smaller sheets than this: two neighbourhoods.
inline constexpr std::size_t kLeastSheetPoints = 40;
/// A quarter of a neighbourhood. Fewer points together are neither an object nor a plant.
inline constexpr int kLeastGroup = 5;
/// A stray reaches this much farther for its neighbours than they do. Sparse surface beside dense seldom does.
inline constexpr float kStrayReach = 3;
/// A point is over the ground if its foot lies within this many radii of the nearest ground's centre.
inline constexpr float kOverGround = 1.4F;
/// Ground is covered where there is this share of a plant's point for each of its own.
inline constexpr float kLeastCover = 0.25F;
/// There, a point that lies more than this many spacings before the ground around it, and beyond the noise, is a plant.
inline constexpr float kGroundBand = 0.1F;
/// How often the ground is followed further in, and how often low plants are taken off it. Each round gains about half
/// as much as the one before.
inline constexpr int kGroundRounds = 3;
/// Chance leaves a few per cent of fog or of a thicket, which must not pass for ground that stood still.
inline constexpr double kLeastHardShare = 0.05;

}  // namespace plants

// Which side of the surface is the open one. Angles between lines are given by their sines.
namespace sides {

/// Points are turned together if the cosine between their normals is this high, and if they leave each other's plane
/// by less than this. The far side of a thin plate is beyond it.
inline constexpr float kAlike = 0.8F;
inline constexpr float kCoplanar = 0.4F;
/// An agreement that needs no second opinion: that of six pairs of points on one plane.
inline constexpr float kSure = 6;
/// Two faces are joined by four votes to one.
inline constexpr float kMajority = 0.6F;
/// The length of the mean normal is 1 for a plane, 0.5 for a hemisphere and 0 for a closed body or a tunnel.
inline constexpr double kClosed = 0.4;
/// Two degrees: built walls lean less, by chance, and cliffs more.
inline constexpr double kNotVertical = 0.035;
/// A sphere has a convexity of 1. Rough planes stay below this.
inline constexpr double kClearlyCurved = 0.15;
/// Of the largest piece. From there on, a piece's own shape says more than the rim of another.
inline constexpr double kLoosePiece = 0.25;
/// The cosine of 60 degrees, within which a loose piece follows its surroundings or the vertical.
inline constexpr double kClearHint = 0.5;
/// How far a raster's bends scatter around their beam in real scans. A fifth of a random sample's lie so near.
inline constexpr double kBendScatter = 0.3;
/// How far a beam may miss its station. In real scans, half miss it by under 2 degrees and a tenth by over 6.
inline constexpr double kBeamMiss = 0.15;
/// Fewer lines than this agree by chance.
inline constexpr std::size_t kFewestLines = 10;
/// The share of a real scan's points that its own station seems not to see, by that station's error, is up to 0.02.
inline constexpr double kMostHidden = 0.05;

}  // namespace sides

namespace ground {

/// A probe's residual is a stray at this many deviations from its patch's, which chance exceeds once in 150,000.
inline constexpr float kStraySigmas = 4.5F;
/// A spread cannot be told from fewer residuals.
inline constexpr int kFewestPerPatch = 5;
/// The variance of a patch's mean about those of its neighbours, per its own variance. Noise alone gives the first, and
/// real scanners and depth cameras give 0.35 or more.
inline constexpr double kOfNoiseAlone = 0.26;
inline constexpr double kOfSensors = 0.32;
/// A hypothesis has six unknowns. A few more patches steady it, and many more are seldom all stable.
inline constexpr int kPatchesPerHypothesis = 10;
/// Rough ground that slides leaves residuals of both signs, whose mean is small. On real ground at rest, they scatter
/// by 1 to 1.6 times what the two scans' own points do. This is three times, as a variance.
inline constexpr float kMostDisorder = 9;
/// With fewer patches left, the noise that a margin around change adds to the pose outweighs the bias that it removes.
inline constexpr int kFewestInsideMargin = 100;
/// A surface constrains a direction if it is this many times stiffer there than noise would make a featureless one.
inline constexpr double kClearlyStiffer = 2.5;
/// A surface shows a motion if it moves along its normal by this share of it: noise never turns a normal so far.
inline constexpr double kFacesFreeDirection = 0.5;
/// The error of a warped scan, as a multiple of that on its best part, and at most of its noise.
inline constexpr double kWarpPerBestPart = 4;
inline constexpr double kMostWarp = 7.5;

/// In the files' own frame, a patch agrees within this many deviations, and nearly agrees within three times that.
inline constexpr float kAgrees = 2.5F;
/// Where a smooth misfit passes through zero, patches agree along a strip, and twice as many beside it nearly agree.
/// Around an area with a sharp edge, those are at most this share of it.
inline constexpr double kWidestFringe = 0.6;
/// A patch has a say between two poses that put it this many deviations apart.
inline constexpr float kTellsApart = 0.7F;
/// An area chooses one of them if its squared scores are less under that by this much, counting each patch once, and by
/// this share of what they would be if that pose were exactly right.
inline constexpr double kLeastPreference = 25;
inline constexpr double kLeastShareOfExact = 0.6;
/// An instrument that was carried this share of the scan's radius took its own frame along, and with it its mount, and
/// the level floor at its feet.
inline constexpr double kCarried = 0.05;
/// Grass, sand and the like put a fit off by about as much as they make its ground differ. A correction of under this
/// many times that error is no evidence against the frame that the files came in.
inline constexpr double kWithinOwnError = 1.5;

}  // namespace ground

namespace verdict {

/// The share of the current scan that must lie on the reference. Unrelated surfaces cross in about as much.
inline constexpr double kLeastOverlap = 0.03;
/// Fewer points fit some pose by chance, and so do fewer probes than these eight patches in a larger scan.
inline constexpr long kFewestStablePoints = 40;
inline constexpr double kFewestStableProbes = 200;
/// The share of the common surface that must be stable, and the share if few probes are, or their errors are wide.
inline constexpr double kLeastStable = 0.1;
inline constexpr double kLeastStableIfDoubtful = 0.5;
/// Relative to the scan's radius. Points that scatter more fit any pose.
inline constexpr double kMostNoise = 0.05;
/// Poses that differ by fewer deviations of a point, on the ground that they align, are the same.
inline constexpr double kSamePose = 3;
/// A second body is looked for down to this size, relative to the first. From the next, it could as well be the one
/// that stood still.
inline constexpr double kLeastRival = 0.1;
inline constexpr double kRivalSize = 1.0 / 3;
/// The scans' initial pose speaks for a body if that lies this much closer to it than the other does.
inline constexpr double kMuchCloser = 0.15;
/// A face fixes a shift if the cosine between the two is this high. A wall's bulge is far too flat for that.
inline constexpr double kFacesShift = 0.8;
/// A shift rests on its faces if those are less than this share of the stable ground.
inline constexpr double kFewFaces = 0.2;

}  // namespace verdict

// Whether a wrong scale, a dome or strips explain what seems to have moved.
namespace warp {

/// An area that a warp explains vanishes as a whole, up to this share of it. Of a real change, it shaves the shoulders.
inline constexpr double kVanishes = 0.7;
/// Shares of the common surface: what must vanish in that way, and what is enough though real change lies among it.
inline constexpr double kLeastVanished = 0.01;
inline constexpr double kPlainlyExplained = 0.2;
/// Where much has changed, a warp's ten or so free values always mend some of it. They must mend this share.
inline constexpr double kLeastOfMisfit = 0.25;
/// Under a true warp, the stable ground fits as well as before. It was chosen for fitting the rigid pose, so its
/// squared scores may rise by this factor.
inline constexpr double kStillFits = 1.2;

}  // namespace warp

// A reach is the distance within which a point on the current surface is sure to have some of that scan's points.
namespace distance {

/// In the radii of the reference's fits, at the same density.
inline constexpr float kReach = 1.25F;
/// In reaches. A point with no current one within this is in a gap of the current scan, or off its surface.
inline constexpr float kOffSurface = 0.6F;
/// How far along the normal a counterpart is looked for, in reaches: about four spacings.
inline constexpr float kNear = 2;
/// A fit takes fewer points if the usual number scatter this much more about it. Noise alone gives 1.
inline constexpr double kShapeLimitsFit = 1.25;
/// Places whose normals have this cosine, of 25 degrees, may share a fit that heavy noise has made wide.
inline constexpr float kSharesFit = 0.9F;
/// Of 512 neighbouring places, an edge makes the fits too thick at fewer than this share.
inline constexpr double kLeastInNoise = 1.0 / 3;
/// Scattered strays can pass for a sheet, but for one with this many times the area per point.
inline constexpr float kSparsestSheet = 5;
/// Two levels are separate sheets if they lie this many radii of a fit apart, and this many deviations of the points.
inline constexpr float kLeastStep = 0.3F;
inline constexpr float kStepSigmas = 5.5F;
/// In spacings. A point with a current one this near its normal is on that one's level, whatever lies beside it.
inline constexpr float kRightAt = 0.3F;
/// The neighbours that must show another level before a point is tried on it. One or two may be strays.
inline constexpr int kFewestBeyondStep = 3;
/// Neighbours are averaged if they differ by less than the root of this many variances: 3.5 deviations.
inline constexpr float kAgreeWithinNoise = 12;

}  // namespace distance

namespace levels {

/// With fewer stable points, a 95th percentile says too little.
inline constexpr std::size_t kFewestExamples = 100;
/// The standard error of the logarithm of a 95th percentile is 0.95 over the root of the count. Neighbours share their
/// errors, which about doubles that.
inline constexpr double kErrorOfQuantile = 2;
/// Beyond the stable ground's last knot, a rising curve goes on for this far. The traits are logarithms.
inline constexpr float kFarthestBeyond = 1.5F;
/// Between two points, unseen relief rises by at most about this share of their distance. A larger error is movement.
inline constexpr float kSteepestUnseen = 0.3F;
/// A normal that noise has tilted by up to about three deviations does not really face a free direction.
inline constexpr float kTiltByChance = 10;
/// A run of this many stable points may be a faint change, if its mean is this many deviations off the others'.
inline constexpr std::size_t kRun = 128;
inline constexpr double kFaintChange = 4;
/// The stable ground was chosen for agreeing, and the pose fitted to it. So this much of an error's variance is taken
/// to be the same all over, whatever that ground shows.
inline constexpr double kSharedAllOver = 0.1;

}  // namespace levels

namespace large {

/// Fewer points than one fit takes are no surface of their own.
inline constexpr std::size_t kFewestPoints = 12;
/// With fewer, an outline is too vague to be compared with another.
inline constexpr std::size_t kFewestInOutline = 50;
/// An area of 20 by 20 points is worth a remark if nothing explains it.
inline constexpr std::size_t kFewestToTell = 400;
/// A scar's walls and shadows make its new area up to this many times as large or as small as the old.
inline constexpr double kMostUnequal = 3;
/// The cosine of 40 degrees. Loose material lies flatter, and the normals of a right angle turn in smaller steps.
inline constexpr float kGentleBend = 0.77F;
/// One direction serves an area whose mean normal is this long, as that of a third of a cylinder is. It is also the
/// cosine by which the lines of sight may lean.
inline constexpr float kFlat = 0.8F;
/// Two layers that face the same way cannot both be there if they are closer than this, in their width: no scanner
/// could have seen the rear one. The better they cover each other, the farther apart they may be.
inline constexpr double kShallow = 0.5;
/// The share of each other that two areas must cover to be the two ends of one shaft. The rest is their shadows.
inline constexpr double kMutualCover = 0.7;
/// The share of its outline along which one of those may still run into other ground.
inline constexpr double kLoose = 0.1;
/// In spacings. Beams slip past anything narrower.
inline constexpr double kNarrowest = 4;
/// Up to this many reaches deep, smooth ground is measured and judged as near ground is.
inline constexpr float kNearReaches = 4;
/// A body that is not this many deviations deep is left to the test of near ground.
inline constexpr double kSureDeviations = 6;
/// In spacings. A narrower gap in the reference is part of the change around it.
inline constexpr float kWidestShadow = 16;

}  // namespace large

namespace decision {

/// One point alone may have been fitted to the wrong sheet. A change shows in its neighbours too.
inline constexpr int kFewestTogether = 5;
/// Neighbours are correlated, but far out in the tail hardly more than this many act as one.
inline constexpr double kPointsPerTry = 4;
/// The noise is estimated from about 60 degrees of freedom. A scanner's systematic errors, at edges and in corners,
/// have far heavier tails: about those of 8.
inline constexpr double kFreedomOfNoise = 60;
inline constexpr double kFreedomOfSystematic = 8;
/// A displacement of this many times its lod95 is no error that the model knows. It is change, or no measurement.
inline constexpr float kFarBeyond = 4;
/// A point lies at the rim if this share of its neighbours' neighbours have no value: within about two spacings.
inline constexpr double kRimShare = 1.0 / 12;
/// Normals turn at a crease by this squared sine, which is 15 degrees, and by this many times what is usual in the
/// scan.
inline constexpr double kCrease = 0.067;
inline constexpr double kCreasePerUsual = 6;
/// The sum of the products of two variances, over the square of their sum, is 1/4 for a disc and 0 for a line.
inline constexpr float kNarrow = 0.12F;
/// An edge within a fit bends it by up to this share of the distance to its farthest point.
inline constexpr float kBentByEdge = 0.2F;
/// The centre of a point's neighbours lies 0.42 of that distance off at the rim of a scan, and this far two rows in.
inline constexpr float kLopsided = 0.15F;
/// No single value counts for more deviations in a mean, or a few wild ones would pass for a wide change.
inline constexpr float kMostScore = 12;
/// An area that moved by less than this many of its points' deviations, half their lod95, is never called changed. So
/// much can be left over from any instrument's calibration, on ground that has no stable counterpart to show it.
inline constexpr float kLeastMean = 1;
/// The stable ground was chosen for agreeing, so the scatter of its means is believed down to this share only.
inline constexpr double kLeastCoherence = 0.75;
/// Rock, soil and structures break before they bend by this much of their width. So a region with a higher peak has
/// lost or gained material.
inline constexpr double kMostBending = 0.05;

}  // namespace decision

// docs/motion.md. A cost is the mean of log(1 + squared deviations), and a gain is a difference of costs.
namespace sliding {

/// Errors that lift a whole cell do not average out within it. So its mean height counts as this many samples.
inline constexpr double kWorthOfMean = 4;
/// The cosine below which two fits do not show the same face.
inline constexpr float kOtherFace = 0.5F;
/// With fewer samples or cells, the normals of two unrelated surfaces agree by chance too often.
inline constexpr int kFewestInWindow = 40;
inline constexpr std::size_t kFewestCells = 3;
/// In spacings: the smallest window is enough if it gives the first level of detection, and the middle one if it gives
/// the second.
inline constexpr float kFineLevel = 0.12F;
inline constexpr float kFairLevel = 0.25F;
/// What is expected of the gradient before the data speak. Ground turns by a few degrees. It stretches by as much as it
/// moves over about a hundred spacings, so that what has hardly moved is rigid, and breaks before it stretches by more.
inline constexpr double kUsualTurn = 0.05;
inline constexpr double kSpacingsPerStretch = 100;
inline constexpr double kLeastStrain = 0.001;
inline constexpr double kMostStrain = 0.05;
/// A cell with this chi-squared, which chance exceeds 7 times in 1000, keeps half its weight in a window.
inline constexpr double kLargeMisfit = 12;
/// In spacings, and about a fit's radius: a reading says nothing about shifts that are farther from its own guess.
inline constexpr float kSameBody = 1.5F;
/// In spacings. If the shape leaves a higher level of detection, there is no vector.
inline constexpr float kWorstLevel = 1.5F;
/// The heights are cut off at this many times their median size, so that no boulder or shadow's edge decides alone.
inline constexpr float kTallest = 3;
/// Unrelated pictures of this size correlate by about 0.1, and by 0.3 at the best of all places. That is allowed, since
/// every guess is checked. A second place that is nearly as good shows a ridge or a pattern that repeats.
inline constexpr float kLeastCorrelation = 0.3F;
inline constexpr float kMostOfRival = 0.85F;
/// A gain of this much takes residuals that are about a fifth smaller. Chance gives a cell half as much.
inline constexpr float kClearGain = 0.3F;
/// In spacings. Up to the first, one reading gives the whole shift. A step below the second changes nothing.
inline constexpr float kLinearRange = 0.5F;
inline constexpr float kSettled = 0.04F;
inline constexpr float kUsualReach = 50;
/// A cell has lost its shape if its misfit is this far above its neighbours': residuals three times as large.
inline constexpr float kOtherShape = 1.5F;
/// A body has surely moved if this many of its cells have, by this many times their level of detection. That is 5
/// deviations or more, which leaves room for heavy tails on a map of a million cells.
inline constexpr int kFewestSeeds = 5;
inline constexpr float kSeedRatio = 2.5F;
/// A cell slides if this share of its motion lies along its surface: 30 degrees off the normal. A body does if a third
/// of its seeds do, as on a block that shows three faces.
inline constexpr float kSlidingShare = 0.5F;
inline constexpr double kSlidingSeeds = 1.0 / 3;
/// A body has only sagged or bulged if under this share of it went the other way along its normals, and most of its
/// vectors have a level of over this many spacings. Real relief gives half of that or less.
inline constexpr float kOtherWay = 0.05F;
inline constexpr float kVagueLevel = 0.4F;
/// Chance gives the mean gain of a neighbourhood a deviation of about 0.3.
inline constexpr float kSureGain = 1;
/// Ground that is buried or hidden fits nowhere, and a little better under any motion than at rest. So a point must
/// also fit nearly as well as the body does.
inline constexpr float kNearlyAsWell = 0.75F;
/// Brightness is taken against that of this many leaves of 16 points around: a radius of nine spacings.
inline constexpr int kLeavesAround = 16;
/// Markings are a pattern if this share of their variance lies between the leaves. Noise puts a sixteenth there.
inline constexpr double kLeastPattern = 0.15;
/// In spacings per deviation of the brightness. With more, its noise would keep the points from forming a sheet.
inline constexpr float kEmbossing = 0.3F;
/// In spacings: a point is still there if the current scan has one this near to where it went.
inline constexpr float kWidestGap = 2;

}  // namespace sliding

}  // namespace stillpoint::method
