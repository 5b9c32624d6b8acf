# Built from the top of the repository: docker build -f config/Dockerfile .
FROM python:3.13-slim
COPY pyproject.toml constraints.txt README.md /src/
COPY linkhealth /src/linkhealth
COPY flows /src/flows
COPY sql /src/sql
COPY config/__init__.py /src/config/
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src && rm -r /src \
    && useradd --system --create-home --home-dir /var/lib/linkhealth linkhealth
USER linkhealth
WORKDIR /var/lib/linkhealth
CMD ["linkhealth", "schedule"]
