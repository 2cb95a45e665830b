# %% [markdown]
# # Gaussian processes
#
# [The first chapter](01_method.ipynb) turned a simulator into a few numbers, the modes' coefficients, and fitted a
# polynomial to each. A polynomial has two faults. We must guess its degree, and it never says how sure it is.
#
# A [*Gaussian process*](../book/glossary.md#gaussian-process) mends both. It assumes no formula, only that similar inputs give similar outputs, and it comes
# with error bars. Geostatisticians have mapped ore grades and water tables with it for decades, under the name *kriging*.
# It is the library's default regressor, and this chapter builds it from nothing.
#
# ```{admonition} What you will learn
# - How a kernel describes a whole family of plausible curves.
# - How a few runs narrow that family, in two lines of linear algebra.
# - How the runs choose the kernel's length scale, and how to test the result with no further runs.
# - What the library's default adds.
#
# You need the first chapter, matrices, and the normal distribution of one variable.
# ```

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import norm

from nirb_core.gaussian_process import GaussianProcess
from nirb_tools import chapter
from nirb_tools.chapter import say, sci, show

chapter.begin()

# %% [markdown]
# ## A simulator with one parameter
#
# Land that lay under an ice cap is still rising, because the mantle is still flowing back beneath it. How fast depends on
# the mantle's *relaxation time* $\tau$, which grows with its viscosity. A weak mantle finished long ago, and a stiff one has
# hardly begun, so today's uplift is fastest somewhere in between. For ice that came $t_1$ years ago and left $t_2$ years ago,
# and that would in the end have pressed the land down by $w_\infty$, the rate of uplift is
#
# $$
# y = \frac{w_\infty}{\tau} \big( e^{-t_2/\tau} - e^{-t_1/\tau} \big) .
# $$ (gp-rebound)
#
# You need not know where this comes from, though [a later chapter](07_alps_model.ipynb) derives it. Here it only stands in for an expensive simulator, with the one input
# $x = \log_{10} \tau$ and the one output $y$. Think of $x$ as a parameter, and of $y$ as one mode's coefficient. We allow ourselves only a few runs. The values of $w_\infty$, $t_1$ and $t_2$ are our choice.


# %%
def simulator(x):
    """Today's uplift in mm/yr, for a relaxation time of 10**x years."""
    tau, w_inf, t1, t2 = 10.0**x, 150e3, 35e3, 18e3  # years, mm, years, years
    return w_inf / tau * (np.exp(-t2 / tau) - np.exp(-t1 / tau))


x_train = np.array([3.05, 3.45, 3.75, 4.3, 4.55, 5.3])
y_train = simulator(x_train)
x_new = np.linspace(3, 5.5, 200)  # where we want answers


# %% tags=["hide-input"]
def frame(axes, title=None, runs=True, truth=True):
    if truth:
        axes.plot(x_new, simulator(x_new), "k--", lw=1, label="simulator")
    if runs:
        axes.plot(x_train, y_train, "ko", ms=5, zorder=3, label="runs")
    axes.set(xlabel="x = log₁₀ of τ in years", title=title)
    if axes.get_subplotspec().is_first_col():
        axes.set_ylabel("uplift (mm/yr)")


figure, axes = plt.subplots(figsize=(6, 2.9))
frame(axes)
axes.legend()
show(
    figure,
    "The task. We know the dots, and want the dashed curve.",
    alt="A hump-shaped curve, with a few dots on it that miss its top.",
)

# %% [markdown]
# Endlessly many curves pass through those dots. Most are absurd, such as one that leaps to 1,000 mm/yr between two of them.
# So we do know something before the first run. The idea is to write that knowledge down as a probability for every curve, and
# then to strike out the curves that miss the dots.
#
# ## Two values that go together
#
# Begin with only two inputs, and their unknown outputs $y_1$ and $y_2$. Suppose that each is normally distributed, with a mean
# of zero and a standard deviation $s$. If the inputs are close, the outputs will be high together or low together. The
# *correlation* $\rho$ measures that: it is 0 for outputs that have nothing to do with each other, and 1 for equal ones.
#
# We can build such a pair from two independent *standard* normal numbers, $z_1$ and $z_2$, each with a mean of zero and a variance of one:
#
# $$
# y_1 = s\, z_1, \qquad y_2 = \rho\, y_1 + s \sqrt{1 - \rho^2}\, z_2 .
# $$ (gp-pair)
#
# The second output is partly a copy of the first, and partly new. The variances of independent parts add up, so that of $y_2$ is $\rho^2 s^2 + s^2 (1 - \rho^2) = s^2$.
# That is what the square root is there for.

# %%
random = np.random.default_rng(0)
z1, z2 = random.normal(size=(2, 600))
pairs = {rho: (z1, rho * z1 + np.sqrt(1 - rho**2) * z2) for rho in (0.0, 0.7, 0.98)}


# %% tags=["hide-input"]
def row_of_panels(count, height=2.9):
    figure, panels = plt.subplots(
        1, count, figsize=(8, height), sharey=True, squeeze=False
    )
    return figure, panels[0]


figure, panels = row_of_panels(len(pairs))
for axes, (rho, (y1, y2)) in zip(panels, pairs.items(), strict=True):
    axes.plot(y1, y2, ".", color="0.65", ms=3)
    axes.axvline(1.5, color="C1", lw=0.8)
    axes.errorbar(1.5, rho * 1.5, 2 * np.sqrt(1 - rho**2), fmt="o", color="C1", lw=3)
    axes.set(title=f"ρ = {rho}", xlabel="y₁ / s", xlim=(-3.5, 3.5), aspect=1)
panels[0].set(ylabel="y₂ / s", ylim=(-3.5, 3.5))
show(
    figure,
    "Random pairs of outputs. Once a run has told us y₁ (the thin line), y₂ lies on the thick bar 95 times out of 100.",
    alt="A round cloud of points, an oval one and a thin one, each with a bar that is shorter than the last.",
)

# %% [markdown]
# Now run the simulator at the first input. Then $y_1$ is known, and only $z_2$ is left to chance. Equation {eq}`gp-pair` says
# that $y_2$ is still normal, with the mean $\rho\, y_1$ and the variance $s^2 (1 - \rho^2)$. Its mean has moved towards what we saw,
# and its spread has shrunk. This step is called *conditioning*, and it is all that a Gaussian process does.
#
# ## From two values to a curve
#
# A curve has an output at every input, so we need a rule that gives the correlation of any two. The *covariance* of two outputs
# with a mean of zero is the average of their product, which we write $\langle y_1 y_2 \rangle$. In {eq}`gp-pair` it is $\rho\, s^2$: the correlation times both standard deviations. An output's covariance with itself is its variance.
# A rule that gives the covariance from the two inputs is called a [*kernel*](../book/glossary.md#kernel). The best known is the
# *squared exponential*:
#
# $$
# k(x, x') = s^2 \exp\!\Big( -\frac{(x - x')^2}{2\, \ell^2} \Big) .
# $$ (gp-kernel)
#
# The *amplitude* $s$ says how far the curve strays from zero. The *length scale* $\ell$ says how far the input must move before the
# output forgets where it was: at a distance of $\ell$ the correlation is 0.61, and at $3\ell$ it is 0.01.
#
# For a list of inputs, the kernel fills a *covariance matrix* $K$, with $K_{ij} = k(x_i, x_j)$. To draw outputs that have this covariance,
# we extend {eq}`gp-pair`: each output is a mixture of those before it, plus something new. The lower triangular matrix $L$ with
# $L L^T = K$, the *Cholesky factor*, holds those mixtures, and $y = L z$ is one random curve. To check it, note that independent standard
# normal numbers have $\langle z z^T \rangle = I$, so that $\langle y y^T \rangle = L \langle z z^T \rangle L^T = K$. We draw such curves with an amplitude of one.


# %%
def squared_exponential(length, amplitude=1.0):
    def kernel(x, others):
        distance = x[:, None] - others[None, :]
        return amplitude**2 * np.exp(-(distance**2) / (2 * length**2))

    return kernel


def draw(covariance, curves=4):
    # A tiny extra variance keeps round-off from spoiling the factorisation.
    L = np.linalg.cholesky(covariance + 1e-8 * np.eye(len(covariance)))
    return L @ random.normal(size=(len(covariance), curves))


lengths = (0.1, 0.4, 2.0)
priors = {ell: draw(squared_exponential(ell)(x_new, x_new)) for ell in lengths}

# %% tags=["hide-input"]
figure, panels = row_of_panels(len(priors), 2.7)
for axes, (ell, curves) in zip(panels, priors.items(), strict=True):
    axes.axhspan(-2, 2, color="C0", alpha=0.12, lw=0)
    axes.plot(x_new, curves, lw=1)
    frame(axes, f"length scale {ell}", runs=False, truth=False)
show(
    figure,
    "Random curves from the kernel, before any run. The band is two standard deviations to either side.",
    alt="Three panels of random smooth curves, from very wiggly to nearly straight.",
)

# %% [markdown]
# This distribution over curves is the Gaussian process, and before any run it is called the *prior*. A short length scale allows
# many wiggles, and a long one hardly a bend. Notice that all the curves are smooth, although we never wrote a formula for any of them.
#
# ## Conditioning on the runs
#
# Let $y$ hold the outputs of the $n$ runs, and $K$ their covariance matrix. We want the output $y_*$ at a new input $x_*$. Its covariances
# with the runs form a vector $k_*$, with the entries $k(x_*, x_i)$.
#
# As with two values, we split $y_*$ into a mixture of what we know and a remainder, $y_* = w^T y + \delta$. We choose the weights $w$ so that the
# remainder is uncorrelated with every run, which for normal variables means independent of them:
#
# $$
# 0 = \langle y\, \delta \rangle = \langle y\, y_* \rangle - \langle y y^T \rangle\, w = k_* - K w, \qquad \text{so} \qquad w = K^{-1} k_* .
# $$
#
# The variances of the two parts then add up to the prior's, $k(x_*, x_*)$, and that of the first is $w^T K w = k_*^T K^{-1} k_*$. Knowing the runs fixes the first part, which becomes the mean.
# It leaves the remainder as it was, with the rest of the variance:
#
# $$
# \text{mean} = k_*^T K^{-1} y ,
# $$ (gp-mean)
#
# $$
# \text{variance} = k(x_*, x_*) - k_*^T K^{-1} k_* .
# $$ (gp-variance)
#
# The mean is the prediction: a weighted sum of the runs' outputs. The variance is the prior's, less what the runs explain. For one run,
# the two formulas give $\rho\, y_1$ and $s^2(1 - \rho^2)$ again.
#
# The code has two more details. We subtract the runs' average first, since the prior has a mean of zero. And we may add a variance $\nu$ to the
# diagonal of $K$. This [*nugget*](../book/glossary.md#nugget) stands for noise that each run has by itself. With a nugget, the curve no longer has to hit the dots exactly.
#
# The function `condition` treats all new inputs at once, with a column of `k_new` and of `w` for each. So it returns a whole covariance matrix, from which we can draw curves. Its diagonal holds the variances of {eq}`gp-variance`.


# %%
def condition(kernel, x, y, x_new, nugget=1e-10):
    """The mean at the new inputs, and their covariance matrix."""
    K = kernel(x, x) + nugget * np.eye(len(x))
    k_new = kernel(x, x_new)
    w = np.linalg.solve(K, k_new)
    return y.mean() + w.T @ (y - y.mean()), kernel(x_new, x_new) - w.T @ k_new


def deviation(covariance):
    return np.sqrt(np.diag(covariance).clip(min=0))


posteriors = {
    ell: condition(squared_exponential(ell), x_train, y_train, x_new) for ell in lengths
}


# %% tags=["hide-input"]
def band(axes, mean, covariance, curves=0):
    width = 2 * deviation(covariance)
    axes.fill_between(x_new, mean - width, mean + width, alpha=0.2, lw=0)
    if curves:
        axes.plot(x_new, mean[:, None] + draw(covariance, curves), "C0", lw=0.4)
    axes.plot(x_new, mean, "C0", label="prediction")


figure, panels = row_of_panels(len(posteriors))
for axes, (ell, posterior) in zip(panels, posteriors.items(), strict=True):
    band(axes, *posterior, curves=3)
    frame(axes, f"length scale {ell}")
panels[0].set_ylim(-2, 3.5)
show(
    figure,
    "The same priors after the runs: the mean, two standard deviations to either side, and three random curves.",
    alt="With a short length scale the band balloons between the dots. With a long one it vanishes, and misses the true curve.",
)
held = {
    ell: np.mean(abs(m - simulator(x_new)) <= 2 * deviation(C))
    for ell, (m, C) in posteriors.items()
}
say(
    "The band holds the simulator over "
    + ", ".join(
        f"{100 * part:.0f} % of the range at ℓ = {ell}" for ell, part in held.items()
    )
    + "."
)

# %% [markdown]
# What is left of the prior is called the [*posterior*](../book/glossary.md#posterior). Its band closes at each run and opens between them. Look at {eq}`gp-variance` again: it
# has no $y$ in it. For a given kernel, the error bars depend only on *where* we ran the simulator, and not on what came out.
#
# The length scale matters greatly. If it is too short, each run informs only its own neighbourhood, and the prediction sags back to the average. That
# is inaccurate, but honest. If it is too long, the process is sure of a curve that is wrong, which is worse.
#
# Try it yourself. Add runs where you like, and move the sliders.

# %% tags=["hide-input"]
chapter.embed(
    "gaussian_process.html",
    "The function `condition`, running in your browser. Click or tap the plot to run the simulator there.",
    alt="A Gaussian process to which you can add runs, with sliders for its length scale and its noise",
    height=470,
)

# %% [markdown]
# ## Letting the runs choose
#
# The numbers in a kernel are its [*hyperparameters*](../book/glossary.md#hyperparameter). We cannot pick them by comparing with the dashed curve, since in earnest we would not have it. But
# each choice gives the runs that we *did* see a probability density, called the [*likelihood*](../book/glossary.md#likelihood).
#
# Take $y$ less its average. If $y = L z$, then $z = L^{-1} y$ holds $n$ independent standard normal numbers. Their densities multiply to $(2\pi)^{-n/2} \exp(-\tfrac12 z^T z)$, in which $z^T z = y^T K^{-1} y$.
# The matrix $L$ stretches volumes by $\det L = \sqrt{\det K}$, and so thins the density of $y$ by that factor. The logarithm of the result is
#
# $$
# \log p(y) = \underbrace{-\tfrac12\, y^T K^{-1} y}_\text{fit} \; \underbrace{-\; \tfrac12 \log\det K}_\text{simplicity} \; - \tfrac{n}{2} \log 2\pi .
# $$ (gp-likelihood)
#
# The first term is very negative if the kernel can reach the runs only by an unlikely curve. The second favours kernels that allow few curves, since
# a kernel that allows everything spreads its probability thinly. The best kernel is the simplest that is not surprised by the runs.
#
# The amplitude needs no search. Write $K = s^2 R$, where $R$ holds the correlations. The terms of {eq}`gp-likelihood` that depend on $s$ are then $-y^T R^{-1} y / (2 s^2) - n \log s$, and their derivative is zero at
# $s^2 = y^T R^{-1} y / n$. With that amplitude the first term is always $-n/2$, which is how it appears in the code. That leaves the length scale, for which we simply try many values.


# %%
def likelihood(length, x, y, nugget=1e-10):
    """The log likelihood at the best amplitude, and that amplitude."""
    R = squared_exponential(length)(x, x) + nugget * np.eye(len(x))
    y, n = y - y.mean(), len(y)
    s2 = y @ np.linalg.solve(R, y) / n
    log_determinant = np.linalg.slogdet(s2 * R).logabsdet
    return -(n + log_determinant + n * np.log(2 * np.pi)) / 2, np.sqrt(s2)


tried = np.geomspace(0.05, 2, 150)
scores, amplitudes = np.transpose([likelihood(ell, x_train, y_train) for ell in tried])
length, amplitude = tried[scores.argmax()], amplitudes[scores.argmax()]
kernel = squared_exponential(length, amplitude)
mean, covariance = condition(kernel, x_train, y_train, x_new)

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 2.9))
left.semilogx(tried, scores)
left.plot(length, scores.max(), "C1o")
left.set(
    xlabel="length scale",
    ylabel="log likelihood",
    ylim=(scores.max() - 6, scores.max() + 0.5),
)
band(right, mean, covariance)
frame(right)
right.set_ylabel("uplift (mm/yr)")
show(
    figure,
    "Left: how probable the runs are under each length scale. Right: the posterior for the most probable one.",
    alt="A curve with a low peak and a cliff to its right, and a band that follows the true hump.",
)
error = mean - simulator(x_new)
inside = np.mean(abs(error) <= 2 * deviation(covariance))
say(
    f"The {len(x_train)} runs choose a length scale of **{sci(length)}** and an amplitude of {sci(amplitude)} mm/yr. The prediction is off by "
    f"{sci(np.sqrt(np.mean(error**2)))} mm/yr rms, and the band holds the simulator over {100 * inside:.0f} % of the range."
)
chapter.expect(inside < 0.9, "the band is too narrow between the runs")
chapter.expect(
    scores[0] > scores.max() - 3 > scores[-1],
    "the likelihood has a plateau and a cliff",
)

# %% [markdown]
# A band of two standard deviations should hold the truth 95 % of the time, but only for curves of the kind that the kernel draws. Ours has a narrow hump and a long flat tail,
# and no single length scale describes both. The band is also touchy: a slightly longer length scale and a smaller amplitude narrow it a lot, as a look back at the previous figure shows. Error bars are a statement about the kernel as much as about the simulator, and they need testing.
#
# The likelihood is flat on the left. Once the length scale is shorter than the gaps between the runs, they all look independent, and nothing can tell one such scale
# from another. A search that starts on that plateau may never leave it. On the right the likelihood falls off a cliff, so the runs are good at ruling out a
# kernel that is too smooth.
#
# ## Leave one out
#
# The likelihood picks the best of the kernels that we offered. It cannot say that all of them are bad. For that we need a test, and there is one that costs no runs:
# predict each run from all the others, and compare. This is *leave-one-out* [*cross-validation*](../book/glossary.md#cross-validation).
#
# It does not even take $n$ fits. By {eq}`gp-likelihood`, the log density of all runs is a constant less $\tfrac12\, y^T P y$, with $P = K^{-1}$. Hold the other outputs fixed, and move $y_i$ from the value that we saw to $y_i - e$. Then
#
# $$
# \tfrac12\, y^T P y \quad \text{changes by} \quad -e\, (P y)_i + \tfrac12\, e^2 P_{ii} = \tfrac12\, P_{ii} \Big( e - \frac{(P y)_i}{P_{ii}} \Big)^2 + \text{a constant} .
# $$
#
# A normal density has the exponent $-(\text{value} - \text{mean})^2 / (2 \times \text{variance})$, so we can read off both. The most probable $e$ is the error, the run less its prediction from the others:
#
# $$
# \text{error}_i = \frac{(P y)_i}{P_{ii}}, \qquad \text{variance}_i = \frac{1}{P_{ii}} .
# $$ (gp-loo)

# %%
anomaly = y_train - y_train.mean()
K = kernel(x_train, x_train)
P = np.linalg.inv(K)
by_formula = P @ anomaly / np.diag(P)
expected = 1 / np.sqrt(np.diag(P))

by_refitting = []
for i in range(len(x_train)):
    others = np.arange(len(x_train)) != i
    w = np.linalg.solve(K[others][:, others], K[others, i])
    by_refitting.append(anomaly[i] - w @ anomaly[others])

# %% tags=["hide-input"]
chapter.table(
    {
        "x of the run left out": x_train,
        "error, by refitting (mm/yr)": by_refitting,
        "error, by the formula": by_formula,
        "its standard deviation": expected,
    }
)
say(
    f"Divide each error by its standard deviation. Honest error bars give those ratios a root mean square of 1, and ours give {sci(np.sqrt(np.mean((by_formula / expected) ** 2)))}. "
    f"The errors' own root mean square is {sci(np.sqrt(np.mean(by_formula**2)))} mm/yr, against the true error of {sci(np.sqrt(np.mean(error**2)))}."
)
chapter.expect(
    np.mean(by_formula**2) > np.mean(error**2), "leaving one out overstates the error"
)

# %% [markdown]
# The formula gives the same errors as refitting does. With so few runs, leaving one out doubles a gap, so the test overstates the error. It also looks only at the runs, and has missed that our band is too narrow between them.
# With a hundred runs both matter less. The test has an opposite bias too: the length scale was chosen with all runs in view, the missing one included. So it does not replace the validation runs of the first chapter, which had no part in anything.
#
# ## What the library adds
#
# A real study has several parameters, and dozens of coefficients to predict. The library's process is ours, with a richer kernel. Its inputs are *standardised*: shifted and scaled to a mean of zero and a standard deviation of one.
#
# **Other correlations.** The squared exponential allows only extremely smooth curves, and is overconfident about all others. With $d$ for the distance in length scales, the library uses one of
#
# $$
# \rho_\text{Cauchy} = \frac{1}{1 + d^2/2}, \qquad \rho_\text{Matérn} = \big( 1 + \sqrt3\, d \big)\, e^{-\sqrt3\, d} .
# $$
#
# Cauchy's is an average of squared exponentials of all length scales, so its curves are smooth, but can have both broad and narrow features. Matérn's, which the library calls `matern32`, draws rougher
# curves, whose slope is continuous but jagged. It suits an output with kinks.
#
# **Other distances and amplitudes.** The likelihood sets the amount of each of these changes.
#
# - **A length scale for each parameter.** A parameter that hardly matters gets a very long one, and drops out of the distance. That is why a hundred runs can cope with eight parameters.
# - **A warp.** Each input $x$ becomes $(e^{a x} - 1)/a$. That stretches the end of its range at which the output changes faster, and tends to $x$ itself as $a$ goes to zero.
# - **Mixing.** Physics often feels a difference of two densities, and not each by itself. So the distance is taken between weighted sums of the warped inputs.
# - **A second warp** does for each of those sums what the first did for each input.
# - **A growing amplitude.** Where a parameter multiplies the field, the output varies more at one end of its range. So the amplitude may grow exponentially along each parameter.
# - **A rough part.** A solver's grid or its tracers can put small wiggles on a smooth response. Cauchy's correlation cannot follow them, and Matérn's would waste the smoothness. So a little of Matérn's is added to Cauchy's, with a length scale of its own.
# - **Slopes.** Flow is linear in the densities that drive it, but how strongly it responds depends on the viscosities. Multiplying a correlation by $1 + x x'$ gives just such curves: straight lines in $x$, whose slopes change smoothly with the other inputs.
#   The library does so with a second set of weighted sums of the inputs.
#
# More freedom can also fit accidents of the runs. So the library fits three candidates, and keeps the one with the smallest leave-one-out errors. Each also has a nugget, and a term for a linear trend.
#
# | candidate | correlation | length scales and a warp | mixing, second warp, growing amplitude and rough part | slopes |
# |---|---|---|---|---|
# | plain | Matérn's | yes | no | no |
# | mixed | Cauchy's | yes | yes | no |
# | full | Cauchy's | yes | yes | yes |
#
# With more than sixteen parameters, or with one that takes only a few values, as on a grid, the runs cannot tell how inputs mix. Then both correlations compete in the plain form. And with fewer than twenty runs, the full candidate is left out.
#
# The search differs from ours in two ways. It follows the likelihood's slope uphill, since there are too many hyperparameters to try all values, and leans towards long length scales and little warping or mixing unless the runs object.
# And neighbouring modes behave alike, so a group of them shares one kernel, and together they tell more about it. The kernel of the group before competes too.
#
# All that is new is inside the kernel. So if we hand the library's kernel to our own `condition`, the two must agree. A regressor takes matrices with a row for each run.
# We try our own runs, and then a few more at equal steps.


# %%
def library_beside_ours(x):
    y = simulator(x)
    rows, asked = (((v - x.mean()) / x.std())[:, None] for v in (x, x_new))
    process = GaussianProcess.fit(rows, y[:, None], seed=0)
    its_kernel, by_library = process.kernels[0], process(asked)[:, 0]
    by_hand, _ = condition(its_kernel, rows, y, asked, its_kernel.nugget)
    return {
        "its kernel": its_kernel.name,
        "its nugget, over s²": its_kernel.nugget,
        "largest difference from `condition`": abs(by_library - by_hand).max(),
        "its RMSE (mm/yr)": np.sqrt(np.mean((by_library - simulator(x_new)) ** 2)),
    }


designs = x_train, np.linspace(3, 5.5, 10)
compared = {f"{len(x)} runs": library_beside_ours(x) for x in designs}

# %% tags=["hide-input"]
chapter.table_of_rows(compared)
chapter.expect(
    all(row["largest difference from `condition`"] < 1e-6 for row in compared.values()),
    "the library and our own function agree",
)
for title, row in compared.items():
    if row["its nugget, over s²"] > 1:
        say(
            f"Look at the nugget for {title}. It is above one, so the library has taken the hump for noise, and answers with little more than the average. "
            "It leans towards long length scales, since most simulators respond gently, and a handful of runs cannot overrule that. Our own process had no nugget to fall back on."
        )

# %% [markdown]
# The library and our function agree to round-off. The last column shows what a few more runs are worth. A handful cannot pin down even one hump, whatever the kernel, so as a rule of thumb allow about ten runs for each parameter. A model from `nirb.fit` keeps its
# cross-validated error in `model.cross_validation`. Read it beside the [baseline](../book/glossary.md#baseline), the error of always answering with the average.
#
# The files `kernel.py` and `gaussian_process.py` in `nirb_core` should now read easily.
#
# The method has two limits. Solving with $K$ takes a time that grows as $n^3$, which is nothing for a hundred runs and minutes for many thousands. And a warp can favour one end of a range, but not a spot in its middle. Otherwise one length scale must serve the
# whole range, so a single sharp step makes it short everywhere. The networks of [the next chapter](03_networks.ipynb) have neither limit, but have others.
#
# ## Summary
#
# - A kernel says how alike the outputs of two inputs are, and so gives every curve a probability.
# - Conditioning on the runs gives a prediction, which is a weighted sum of their outputs, and a variance, which depends on where they lie.
# - The likelihood chooses the hyperparameters, by trading fit against simplicity.
# - Leaving one run out at a time tests the result, for the price of one matrix inverse.
#
# ## Further reading
#
# - [Rasmussen and Williams (2006)](https://doi.org/10.7551/mitpress/3206.001.0001) is the standard book, and is free to read online. Its second chapter has the regression of this one, and its fourth has many more kernels.
# - [Guo and Hesthaven (2018)](https://doi.org/10.1016/j.cma.2018.07.017) use Gaussian processes for the coefficients of a reduced basis, as our library does.
# - [Jones, Schonlau and Welch (1998)](https://doi.org/10.1023/A:1008306431147) let the error bars choose the runs of an expensive simulator. The third exercise tries their rule.
#
# ## Exercises
#
# ```{exercise} Two runs · pencil and paper, 15 minutes
# :label: gp-two-runs
#
# A process has a mean of zero and an amplitude of one. Two runs gave $y_1 = y_2 = 1$, and their correlation is $\rho$. A new input has the correlation $c$ with each of them.
# Find its mean and variance from {eq}`gp-mean` and {eq}`gp-variance`. What is the second run worth if $\rho = 1$, and if $\rho = 0$?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} gp-two-runs
# :class: dropdown
# ```
#
# By symmetry both runs get the same $w$, and $K w = k_*$ reads $(1 + \rho)\, w = c$. So the mean is $2c/(1 + \rho)$, and the variance is $1 - 2c^2/(1 + \rho)$. At $\rho = 1$ these are $c$ and $1 - c^2$, as
# for one run: a repeated run is worth nothing. ($K$ then has no inverse, which is why code always adds a tiny nugget.) At $\rho = 0$ the two explain twice as much as one. That is why training runs are spread out.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} A noisy simulator · 20 minutes
# :label: gp-noisy
#
# Make 25 runs at equal steps, and add normal noise of 0.1 mm/yr. Choose the length scale by the likelihood, first with no nugget to speak of, and then with the nugget as a second
# hyperparameter. Does the likelihood find the noise?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} gp-noisy
# :class: dropdown
# ```

# %% tags=["solution"]
x = np.linspace(3, 5.5, 25)
y = simulator(x) + np.random.default_rng(1).normal(0, 0.1, len(x))
choices = {"no nugget": [1e-10], "with a nugget": np.geomspace(1e-4, 1, 25)}

fits = {}
for title, nuggets in choices.items():
    candidates = [(ell, share) for ell in tried for share in nuggets]
    ell, share = max(candidates, key=lambda c: likelihood(c[0], x, y, c[1])[0])
    s = likelihood(ell, x, y, share)[1]  # The nugget is a share of s**2.
    fit = condition(squared_exponential(ell, s), x, y, x_new, share * s**2)
    fits[f"{title}: length scale {sci(ell)}"] = fit

# %% tags=["solution", "hide-input"]
figure, panels = row_of_panels(len(fits))
for axes, (words, posterior) in zip(panels, fits.items(), strict=True):
    band(axes, *posterior)
    axes.plot(x, y, "k.")
    frame(axes, words, runs=False)
show(
    figure,
    "Noisy runs, fitted without a nugget and with one.",
    alt="On the left the prediction wiggles through every dot. On the right it is smooth.",
)
say(f"The likelihood puts the noise at {sci(s * np.sqrt(share))} mm/yr.")

# %% [markdown] tags=["solution"]
# Without a nugget, the only way to explain the scatter is a short length scale, and the process learns the noise. With one, the noise and the curve are told apart by how quickly they change.
# Real simulators can be noisy in this way, when their iterations stop early or their rock is made of particles.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Find the fastest uplift · 30 minutes
# :label: gp-optimise
#
# Error bars can choose runs. Suppose that we want the $\tau$ with the fastest uplift. If the best run so far gave $y_\text{best}$, and the posterior at some input has the mean $m$ and the deviation $d$, a
# run there is expected to improve on it by
#
# $$
# (m - y_\text{best})\, \Phi(z) + d\, \varphi(z), \qquad z = (m - y_\text{best}) / d ,
# $$
#
# where $\varphi$ and $\Phi$ are the standard normal density and its integral. Keep our kernel, start from the runs at the two ends, and add five more, each where that is largest. Compare with
# seven runs at equal steps.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} gp-optimise
# :class: dropdown
# ```

# %% tags=["solution"]
x = x_new[[0, -1]]
for _ in range(5):
    m, C = condition(kernel, x, simulator(x), x_new)
    gain, d = m - simulator(x).max(), deviation(C) + 1e-9
    improvement = gain * norm.cdf(gain / d) + d * norm.pdf(gain / d)
    x = np.append(x, x_new[improvement.argmax()])

even = np.linspace(3, 5.5, len(x))
say(
    f"The runs go to x = {', '.join(f'{value:.2f}' for value in x[2:])}. The best gives {simulator(x).max():.3f} mm/yr, the best of the even ones "
    f"{simulator(even).max():.3f}, and the true peak is {simulator(x_new).max():.3f}."
)

# %% [markdown] tags=["solution"]
# The first term sends runs to where the prediction is high, and the second to where it is unsure. This is called *Bayesian optimisation*. In one dimension a grid is a fair rival. In eight, a grid
# of seven values each would take nearly six million runs.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Map the Alps from spot heights · project, about 3 hours
# :label: gp-kriging
#
# Use kriging as geostatisticians do, to make a map. The function `elevation` in `nirb_cases.alps.maps` gives the real ground in km, on a grid with the coordinates `Y` and `X`. Pretend that you know it at only 150 random places.
#
# 1. Write a kernel of the distance in two dimensions, and choose its length scale by the likelihood. Our `condition` works as it is.
# 2. Compare the squared exponential with the *exponential* kernel $e^{-d/\ell}$ of the distance $d$, whose curves are rough. Which does the likelihood prefer, and is it right about places that it has not seen?
# 3. Map the prediction, the error bars and the true errors. Where are the bars too narrow, and where too wide?
# 4. Improve the model: try a nugget, a length scale for each direction, or the logarithm of the height above the lowest point. Then place 30 further measurements as well as you can.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} gp-kriging
# :class: dropdown
# ```
#
# Here are the first two steps.

# %% tags=["solution"]
from scipy.spatial.distance import cdist

from nirb_cases.alps.maps import X, Y, elevation

east, north = np.meshgrid(X, Y)
alps = (abs(east - 650) < 400) & (abs(north - 5100) < 250)  # km
places, heights = np.column_stack([east[alps], north[alps]]), 1000 * elevation()[alps]
known, unseen = np.split(np.random.default_rng(0).permutation(len(places))[:650], [150])


def krige(shape, length):
    R = shape(cdist(places[known], places[known]) / length) + 1e-8 * np.eye(len(known))
    y = heights[known] - heights[known].mean()
    s2 = y @ np.linalg.solve(R, y) / len(y)

    def kernel(a, b):
        return s2 * shape(cdist(a, b) / length)

    m, C = condition(kernel, places[known], heights[known], places[unseen], 1e-8 * s2)
    miss = m - heights[unseen]
    return {
        "length scale (km)": length,
        "log likelihood": -(len(y) + np.linalg.slogdet(2 * np.pi * s2 * R).logabsdet)
        / 2,
        "RMSE (m)": np.sqrt(np.mean(miss**2)),
        "inside the band (%)": 100 * np.mean(abs(miss) <= 2 * deviation(C)),
    }


shapes = {
    "squared exponential": lambda d: np.exp(-(d**2) / 2),
    "exponential": lambda d: np.exp(-d),
}
best = {}
for name, shape in shapes.items():
    results = [krige(shape, ell) for ell in np.geomspace(5, 1000, 24)]
    best[name] = max(results, key=lambda result: result["log likelihood"])
chapter.table_of_rows(best)

# %% tags=["solution", "hide-input"]
smooth, rough = best["squared exponential"], best["exponential"]
chapter.expect(
    rough["log likelihood"] > smooth["log likelihood"]
    and rough["RMSE (m)"] < smooth["RMSE (m)"],
    "the rough kernel is the likelier and the more accurate",
)

# %% [markdown] tags=["solution"]
# The likelihood prefers the rough kernel, and the unseen places agree. Mountains are rough at every scale. A smooth kernel can explain two close spot heights that differ only by a short
# length scale, and then knows nothing between distant ones. For the rest of the project, notice that one amplitude serves both the peaks and the plains.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
