FROM python:3.11-slim-bookworm

# LightGBM needs OpenMP, which the slim image lacks.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 scoring

ENV PIP_NO_CACHE_DIR=1 \
    PIP_CONSTRAINT=/src/constraints.txt \
    PYTHONUNBUFFERED=1 \
    NUMBA_CACHE_DIR=/home/scoring/numba

# PyTorch's CPU build first: PyPI's brings several gigabytes of CUDA.
COPY constraints.txt /src/
RUN pip install --no-deps --index-url https://download.pytorch.org/whl/cpu torch

COPY . /src
RUN pip install /src

USER scoring
WORKDIR /home/scoring
ENTRYPOINT ["scoring"]
CMD ["--help"]
