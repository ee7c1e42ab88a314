export { KeylaneContext } from './context.js';
export { KeylaneErrorInterceptor } from './errors.js';
export { KeylaneServer, type KeylaneServerOptions } from './server.js';
