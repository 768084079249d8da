FROM python:3.12-slim

COPY . /src
RUN pip install --no-cache-dir --constraint /src/requirements.lock /src \
    && rm -r /src \
    && useradd --create-home earmark \
    && install --directory --owner earmark /data

USER earmark
ENV EARMARK_HOME=/data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["earmark"]
CMD ["serve", "--host", "0.0.0.0"]
