import type { Socket } from 'node:net';
import { Writer as WireWriter } from './library.js';

// The library copies each request into a new buffer to put its header in front. To spare a body that copy, the library
// gets a ticket in its place, and the ticket is exchanged for the body as the request is written to the socket.

const LENGTH_BYTES = 4;
const TICKET_BYTES = 4;

/** Returns what stands in for the body. */
type TicketOffice = (body: Buffer) => WireWriter;

const offices = new WeakMap<Socket, TicketOffice>();

function openOffice(socket: Socket, apiKey: number): TicketOffice {
  const bodies = new Map<number, Buffer>();
  let lastTicket = 0;
  const write = socket.write.bind(socket);
  socket.write = (request: Buffer): boolean => {
    if (request.readInt16BE(LENGTH_BYTES) !== apiKey) return write(request);
    const head = request.subarray(0, -TICKET_BYTES);
    const ticket = request.readInt32BE(head.length);
    const body = bodies.get(ticket) as Buffer;
    bodies.delete(ticket);
    head.writeInt32BE(head.length - LENGTH_BYTES + body.length);
    socket.cork();
    write(head);
    const hasRoom = write(body);
    socket.uncork();
    return hasRoom;
  };
  const office: TicketOffice = (body) => {
    lastTicket = (lastTicket + 1) | 0;
    bodies.set(lastTicket, body);
    return WireWriter.create().appendInt32(lastTicket);
  };
  offices.set(socket, office);
  return office;
}

/** What to give the library for `body`. A socket can take one kind of request this way, and then all of that kind. */
export function directBody(socket: Socket, apiKey: number, body: Buffer): WireWriter {
  return (offices.get(socket) ?? openOffice(socket, apiKey))(body);
}
